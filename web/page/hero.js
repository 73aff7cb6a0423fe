/** Joins a file's scene, its takes and its bundle into a character that can be steered. */
import { Box3, Group } from "three";
import { Takes } from "./takes.js";
import { Walker } from "./walker.js";

/** @import { GLTF } from "three/addons/loaders/GLTFLoader.js" */
/** @import { Bundle, World } from "../deepmimic.js" */

// A figure whose legs are under this share of its height is top-heavy, and trips if it has no help.
const [SHORT_LEGS, CARTOON_ASSIST] = [0.3, 0.3];

/**
 * What the export found out, as `character.json` has it.
 * @typedef {object} Description
 * @property {string} title
 * @property {string[]} takes Their names.
 * @property {{idle: number, walk: number, run: number}} gaits Each one's take.
 * @property {{pelvis: number, feet: number[]}} bones Among the bundle's. The left foot comes first.
 * @property {number} floor The height on which the takes stand, in the file's units.
 */

/**
 * @param {World} world
 * @param {GLTF} gltf
 * @param {Bundle} bundle
 * @param {Description} description
 */
export function createHero(world, gltf, bundle, { gaits, bones, floor }) {
  gltf.scene.rotation.y = -Math.atan2(bundle.forward.x, bundle.forward.z);
  gltf.scene.position.y = -floor;
  const model = new Group().add(gltf.scene);
  const character = world.addCharacter(model, bundle);
  const takes = new Takes(model, gltf.animations, {
    pelvis: character.bones[bones.pelvis],
    feet: bones.feet.map((bone) => character.bones[bone]),
  });
  const height = new Box3().setFromObject(model).max.y;
  const [idle, walk, run] = [gaits.idle, gaits.walk, gaits.run].map((take) => takes.get(take));
  const walker = new Walker(world, character, { idle, walk, run }, takes.legs);
  const usualAssist = takes.legs < SHORT_LEGS * height ? CARTOON_ASSIST : 0;
  return { model, character, takes, walker, height, usualAssist };
}

/** @typedef {ReturnType<typeof createHero>} Hero */
