/** Lets node import from the exported folder $SITE: by its page's import map, and as "site/…". */
import { readFileSync } from "node:fs";
import { registerHooks } from "node:module";
import { pathToFileURL } from "node:url";

const site = pathToFileURL(`${process.env.SITE}/`);
const page = readFileSync(new URL("index.html", site), "utf8");
const { imports } = JSON.parse(page.match(/<script type="importmap">(.*?)<\/script>/s)[1]);
const entries = Object.entries({ ...imports, "site/": "./" });

registerHooks({
  resolve(specifier, context, next) {
    const entry = entries.find(([name]) =>
      name.endsWith("/") ? specifier.startsWith(name) : specifier === name,
    );
    const url = entry && new URL(specifier.replace(...entry), site).href;
    return { ...next(url ?? specifier, context), ...(url && { format: "module" }) };
  },
});
