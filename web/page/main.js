/** Loads the character, and runs the page. */
import { GLTFLoader } from "three/addons/loaders/GLTFLoader.js";
import { World } from "../deepmimic.js";
import { Game } from "./game.js";
import { createHero } from "./hero.js";
import { element, Panel } from "./panel.js";
import { listenToPointer } from "./pointer.js";
import { Controls } from "./steering.js";

const LONGEST_FRAME = 0.1; // Seconds. A slower machine gets slow motion.

async function start() {
  const world = await World.create({ characters: 1, boxes: 16, objects: 16, heights: 0 });
  const [gltf, bundle, description] = await Promise.all([
    new GLTFLoader().loadAsync("character.glb"),
    world.loadBundle("character.bundle"),
    fetch("character.json").then((response) => response.json()),
  ]);
  const hero = createHero(world, gltf, bundle, description);
  const game = new Game(element("scene", HTMLCanvasElement), world, hero);
  const controls = new Controls(game, element("stick", HTMLElement));
  const panel = new Panel(game, description);
  listenToPointer(game);

  let last = Infinity;
  game.stage.renderer.setAnimationLoop((time) => {
    const seconds = Math.min(Math.max(time - last, 0) / 1000, LONGEST_FRAME);
    last = time;
    const steering = controls.update(seconds);
    panel.apply();
    game.update(seconds, steering);
    game.stage.render();
    panel.update(steering !== null);
  });
  document.body.dataset.state = "running";
  return game;
}

/** To explore from the console: `const { game } = await import("./page/main.js")`. */
export const game = await start().catch((error) => {
  element("notice-text", HTMLElement).textContent = `The page cannot start. ${error.message}`;
  throw error;
});
