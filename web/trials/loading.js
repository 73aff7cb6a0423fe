/** An exported folder's files, without a browser. */
import { readFileSync } from "node:fs";
import { World } from "site/deepmimic.js";
import { GLTFLoader } from "three/addons/loaders/GLTFLoader.js";

export const read = (name) => readFileSync(`${process.env.SITE}/${name}`);
export const description = JSON.parse(read("character.json"));

export function loadModel() {
  const skipImages = () => ({ name: "no images", loadTexture: async () => null });
  const bytes = new Uint8Array(read("character.glb"));
  return new GLTFLoader().register(skipImages).parseAsync(bytes.buffer, "");
}

export async function load(capacities) {
  const world = await World.create({ wasm: read("deepmimic.wasm"), ...capacities });
  return {
    world,
    bundle: await world.loadBundle(read("character.bundle")),
    gltf: await loadModel(),
  };
}
