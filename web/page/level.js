/** The steps, the ramp and the crates. Each mesh is its own collider. */
import {
  Color,
  DataTexture,
  LinearFilter,
  Mesh,
  MeshStandardMaterial,
  SRGBColorSpace,
} from "three";
import { RoundedBoxGeometry } from "three/addons/geometries/RoundedBoxGeometry.js";

/** @import { Material, Object3D } from "three" */
/** @import { World } from "../deepmimic.js" */

// The steps climb along +X to a platform, from which the ramp goes down again.
const [STEPS, TREAD] = [4, 0.5];
const RISE = 0.13; // Of the character's legs, so that short ones can climb too.
const [WIDTH, MIDDLE_Z] = [2.2, -3.6];
const [PLATFORM_START, PLATFORM_END, RAMP_END] = [-2.6, -0.6, 2.8]; // Along X.
const CRATE = 0.46;
const CRATE_MASS = 0.06; // A share of the character's, so that any character can kick one.
/** X, the layer, Z and the angle. */
const CRATES = [
  [2.05, 0, -1.1, 0.1],
  [2.6, 0, -1.15, 0.05],
  [2.32, 1, -1.12, 0.25],
  [-2.7, 0, 0.1, 0.6],
  [-3.3, 0, -0.5, 0.2],
];

/** Within what the runtime takes. @param {number} mass */
export const looseMass = (mass) => Math.min(Math.max(mass, 0.01), 10_000);

/** Planks in a frame. */
function crateTexture() {
  const size = 64;
  const pixels = new Uint8Array(4 * size * size);
  for (let index = 0; index < size * size; index++) {
    const [x, y] = [index % size, Math.floor(index / size)];
    const inset = Math.min(x, y, size - 1 - x, size - 1 - y);
    const isGroove = inset === 8 || (inset > 8 && (y - 8) % 12 === 0);
    const [frame, groove, plank] = [
      [244, 190, 98],
      [186, 122, 48],
      [232, 168, 74],
    ];
    pixels.set([...(inset < 8 ? frame : isGroove ? groove : plank), 255], 4 * index);
  }
  const texture = new DataTexture(pixels, size, size);
  texture.colorSpace = SRGBColorSpace;
  texture.magFilter = texture.minFilter = LinearFilter;
  texture.needsUpdate = true;
  return texture;
}

export class Level {
  #world;
  #scene;
  #mass;
  /** @type {Mesh[]} */
  boxes = [];
  /** @type {Mesh[]} */
  crates;

  /**
   * @param {World} world
   * @param {Object3D} scene
   * @param {number} mass The character's.
   * @param {number} legs Their length.
   */
  constructor(world, scene, mass, legs) {
    this.#mass = mass;
    this.#world = world;
    this.#scene = scene;
    const rise = RISE * Math.min(legs, 1);
    const top = STEPS * rise;
    const [light, dark] = [new Color("#8fd6c8"), new Color("#2f9d9b")];
    for (let step = 1; step <= STEPS; step++) {
      const start = PLATFORM_START - (STEPS - step) * TREAD;
      const length = step < STEPS ? TREAD : PLATFORM_END - PLATFORM_START;
      const box = this.#fixed(length, step * rise, light.clone().lerp(dark, step / STEPS));
      box.position.set(start + length / 2, (step * rise) / 2, MIDDLE_Z);
    }
    const run = RAMP_END - PLATFORM_END;
    const ramp = this.#fixed(Math.hypot(run, top), top, new Color("#6c8fe0"));
    ramp.position.set(PLATFORM_END + run / 2, top / 2, MIDDLE_Z);
    ramp.rotateZ(-Math.atan2(top, run)).translateY(-top / 2);
    for (const box of this.boxes) world.addBox(box);

    const wood = new MeshStandardMaterial({ map: crateTexture(), roughness: 0.8 });
    this.crates = CRATES.map(() => this.#mesh([CRATE, CRATE, CRATE], wood));
    this.reset();
  }

  /** Stacks the crates again. */
  reset() {
    CRATES.forEach(([x, layer, z, angle], index) => {
      const crate = this.crates[index];
      crate.position.set(x, (layer + 0.5) * CRATE, z);
      crate.rotation.set(0, angle, 0);
      this.#world.addCrate(crate, looseMass(CRATE_MASS * this.#mass));
    });
  }

  /**
   * @param {number[]} size
   * @param {Material} material
   */
  #mesh([x, y, z], material) {
    const mesh = new Mesh(new RoundedBoxGeometry(x, y, z, 2, 0.018), material);
    mesh.castShadow = mesh.receiveShadow = true;
    this.#scene.add(mesh);
    return mesh;
  }

  /**
   * @param {number} length
   * @param {number} height
   * @param {Color} color
   */
  #fixed(length, height, color) {
    const material = new MeshStandardMaterial({ color, roughness: 0.85 });
    const box = this.#mesh([length, height, WIDTH], material);
    this.boxes.push(box);
    return box;
  }
}
