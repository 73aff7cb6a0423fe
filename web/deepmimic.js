/**
 * deepmimic for three.js: a physical character that follows your animation, keeps its balance and
 * gets up. Units are metres, kilograms and seconds, and every point is in world space.
 *
 *     const world = await World.create();
 *     const hero = world.addCharacter(gltf.scene, await world.loadBundle("hero.bundle"));
 *     // Each frame:
 *     mixer.update(seconds);
 *     world.step(seconds);
 *
 * A bad argument throws an Error, and changes nothing.
 * @module
 */
import { Matrix4, PropertyBinding, Quaternion, Vector3 } from "three";

/** @import { Mesh, Object3D, Ray, Vector3Like } from "three" */
/** @typedef {string | URL | ArrayBuffer | Uint8Array} Source A file's address, or its bytes. */
/** @typedef {(typeof LIMBS)[number]} Limb */

export const LIMBS = /** @type {const} */ ([
  "trunk",
  "head",
  "rightArm",
  "leftArm",
  "rightLeg",
  "leftLeg",
]);
const ACTIVITIES = /** @type {const} */ (["following", "down", "gettingUp"]);
const TRANSFORM = 7; // Floats: a position and a quaternion.
const MAX_STEP = 0.25;
const NEAREST_BODY = -1;
const UP = new Vector3(0, 1, 0);

const position = new Vector3();
const rotation = new Quaternion();
const scale = new Vector3();
const matrix = new Matrix4();

/** One instance of the WebAssembly module. `deepmimic.h` documents its functions. */
class Runtime {
  #exports;
  #memory;

  /** @param {WebAssembly.Instance} instance */
  constructor({ exports }) {
    this.#exports = /** @type {Record<string, (...values: number[]) => number>} */ (exports);
    this.#memory = /** @type {WebAssembly.Memory} */ (exports.memory);
    this.#exports._initialize();
  }

  /**
   * Calls `dm_NAME`. A typed array is passed as a pointer, and gets what the function wrote there.
   * @param {string} name
   * @param {...(number | ArrayBufferView)} values
   */
  call(name, ...values) {
    /** @type {[Uint8Array, number][]} */
    const copies = [];
    try {
      const numbers = values.map((value) => {
        if (!ArrayBuffer.isView(value)) return value;
        const bytes = new Uint8Array(value.buffer, value.byteOffset, value.byteLength);
        const pointer = this.#exports.malloc(bytes.length || 1) >>> 0;
        if (!pointer) throw new Error("deepmimic: out of memory");
        new Uint8Array(this.#memory.buffer).set(bytes, pointer);
        copies.push([bytes, pointer]);
        return pointer;
      });
      return this.#exports[`dm_${name}`](...numbers);
    } finally {
      for (const [bytes, pointer] of copies) {
        bytes.set(new Uint8Array(this.#memory.buffer, pointer, bytes.length));
        this.#exports.free(pointer);
      }
    }
  }

  /**
   * Calls a function that returns an error code.
   * @param {string} name
   * @param {...(number | ArrayBufferView)} values
   */
  check(name, ...values) {
    const error = this.call(name, ...values);
    if (error) throw new Error(`deepmimic, dm_${name}: ${this.text("error_text", error)}`);
  }

  /**
   * Calls a function that creates something, and returns the pointer to that.
   * @param {string} name
   * @param {...(number | ArrayBufferView)} values
   */
  create(name, ...values) {
    const created = new Uint32Array(1);
    this.check(name, ...values, created);
    return created[0];
  }

  /**
   * Calls a function that returns a string.
   * @param {string} name
   * @param {...number} values
   */
  text(name, ...values) {
    const pointer = this.call(name, ...values) >>> 0;
    const bytes = new Uint8Array(this.#memory.buffer, pointer);
    return new TextDecoder().decode(bytes.subarray(0, bytes.indexOf(0)));
  }
}

/** @param {Source} source */
async function bytesOf(source) {
  if (typeof source !== "string" && !(source instanceof URL)) return new Uint8Array(source);
  const response = await fetch(source);
  if (!response.ok) throw new Error(`deepmimic: cannot load ${source} (${response.status})`);
  return new Uint8Array(await response.arrayBuffer());
}

/** @param {Vector3Like} vector */
const floats = ({ x, y, z }) => Float32Array.of(x, y, z);

/**
 * The transform and the half extents of a mesh's bounding box.
 * @param {Mesh} mesh
 */
function boxOf(mesh) {
  mesh.geometry.computeBoundingBox();
  const bounds = /** @type {import("three").Box3} */ (mesh.geometry.boundingBox);
  const centre = mesh.localToWorld(bounds.getCenter(new Vector3()));
  mesh.matrixWorld.decompose(position, rotation, scale);
  const halves = floats(bounds.getSize(position).multiply(scale).multiplyScalar(0.5));
  return [Float32Array.of(...centre, ...rotation), halves.map(Math.abs)];
}

/**
 * @param {Object3D} object
 * @param {Vector3} place In world space, as is `turn`.
 * @param {Quaternion} turn
 */
function setWorldPose(object, place, turn) {
  object.position.copy(place);
  object.quaternion.copy(turn);
  if (!object.parent) return;
  object.parent.worldToLocal(object.position);
  object.quaternion.premultiply(object.parent.getWorldQuaternion(new Quaternion()).invert());
}

/**
 * The first free place in a list.
 * @param {unknown[]} slots
 * @param {string} capacity
 */
function freeSlot(slots, capacity) {
  const slot = slots.indexOf(null);
  if (slot >= 0) return slot;
  throw new Error(`deepmimic: the world is full. Give World.create more \`${capacity}\`.`);
}

/** Holds the level, loose objects and characters. It starts with an endless floor at height 0. */
export class World {
  #runtime;
  #pointer;
  /** @type {(Mesh | null)[]} */
  #boxes;
  /** @type {(Mesh | null)[]} */
  #objects;
  /** @type {Set<Character>} */
  #characters = new Set();

  /**
   * The numbers are capacities. A world needs no disposing of.
   * @param {object} [options]
   * @param {Source} [options.wasm] By default, `deepmimic.wasm` beside this module.
   * @param {number} [options.characters]
   * @param {number} [options.boxes] Of the level.
   * @param {number} [options.objects] Loose balls and crates.
   * @param {number} [options.heights] Points of a height field.
   */
  static async create({
    wasm = new URL("./deepmimic.wasm", import.meta.url),
    characters = 8,
    boxes = 256,
    objects = 32,
    heights = 65536,
  } = {}) {
    const runtime = new Runtime((await WebAssembly.instantiate(await bytesOf(wasm))).instance);
    const pointer = runtime.create("world_create", characters, boxes, objects, heights);
    return new World(runtime, pointer, boxes, objects);
  }

  /**
   * @private
   * @param {Runtime} runtime
   * @param {number} pointer
   * @param {number} boxes
   * @param {number} objects
   */
  constructor(runtime, pointer, boxes, objects) {
    this.#runtime = runtime;
    this.#pointer = pointer;
    this.#boxes = Array(boxes).fill(null);
    this.#objects = Array(objects).fill(null);
  }

  /**
   * Reads what `deepmimic export hero.glb --format bundle` wrote. This world's characters can share it.
   * @param {Source} source
   */
  async loadBundle(source) {
    const bytes = await bytesOf(source);
    return new Bundle(this.#runtime, this.#runtime.create("bundle_create", bytes, bytes.length));
  }

  /**
   * Makes a model physical, and gives it the bundle's scale. You go on moving and animating it.
   * @param {Object3D} model The scene of the bundle's file, or a group around it, with its origin on the ground.
   * @param {Bundle} bundle
   */
  addCharacter(model, bundle) {
    if (bundle.runtime !== this.#runtime) {
      throw new Error("deepmimic: the bundle was loaded by another world");
    }
    const character = new Character(this.#pointer, model, bundle);
    this.#characters.add(character);
    return character;
  }

  /**
   * Adds a mesh's bounding box to the level. After moving the mesh, add it again.
   * @param {Mesh} mesh
   */
  addBox(mesh) {
    const slot = this.#boxes.includes(mesh)
      ? this.#boxes.indexOf(mesh)
      : freeSlot(this.#boxes, "boxes");
    this.#runtime.check("world_set_box", this.#pointer, slot, ...boxOf(mesh));
    this.#boxes[slot] = mesh;
  }

  /**
   * Makes a mesh a loose box, at rest where it is. From then on the world moves the mesh, whose
   * geometry must be centred on its origin. To put it elsewhere, move it and add it again.
   * @param {Mesh} mesh
   * @param {number} mass
   */
  addCrate(mesh, mass) {
    const slot = this.#objectSlot(mesh);
    this.#runtime.check("object_set_box", this.#pointer, slot, ...boxOf(mesh), mass);
    this.#objects[slot] = mesh;
  }

  /**
   * The same for a ball.
   * @param {Mesh} mesh
   * @param {number} mass
   */
  addBall(mesh, mass) {
    const slot = this.#objectSlot(mesh);
    const [transform, halves] = boxOf(mesh);
    const radius = Math.max(...halves);
    this.#runtime.check("object_set_ball", this.#pointer, slot, transform, radius, mass);
    this.#objects[slot] = mesh;
  }

  /** @param {Mesh} mesh */
  #objectSlot(mesh) {
    const slot = this.#objects.indexOf(mesh);
    return slot >= 0 ? slot : freeSlot(this.#objects, "objects");
  }

  /**
   * Throws a ball or a crate.
   * @param {Mesh} mesh
   * @param {Vector3Like} velocity
   * @param {Vector3Like} [spin] In radians a second.
   */
  setVelocity(mesh, velocity, spin = { x: 0, y: 0, z: 0 }) {
    const values = Float32Array.of(...floats(velocity), ...floats(spin));
    this.#runtime.check("object_set_velocity", this.#pointer, this.#objects.indexOf(mesh), values);
  }

  /**
   * Takes a box, crate, ball or character out of the world, but not out of your scene.
   * @param {Mesh | Character} thing
   */
  remove(thing) {
    if (thing instanceof Character) {
      if (this.#characters.delete(thing)) thing.destroy();
      return;
    }
    const [slots, name] = this.#boxes.includes(thing)
      ? [this.#boxes, "world_remove_box"]
      : [this.#objects, "object_remove"];
    const slot = slots.indexOf(thing);
    if (slot < 0) return;
    this.#runtime.check(name, this.#pointer, slot);
    slots[slot] = null;
  }

  /**
   * Moves the endless floor. To have none, put it far down.
   * @param {number} height
   */
  setFloor(height) {
    this.#runtime.check("world_set_floor", this.#pointer, height);
  }

  /**
   * Sets the level's height field. An empty one removes it.
   * @param {ArrayLike<number>} heights Row after row. Rows run along X, and follow each other along Z.
   * @param {{columns: number, x: number, z: number, spacing: number}} grid `x` and `z` place the first point.
   */
  setHeights(heights, { columns, x, z, spacing }) {
    const rows = heights.length && heights.length / columns;
    if (!Number.isInteger(rows) || !Number.isInteger(columns)) {
      throw new Error(`deepmimic: ${heights.length} heights do not fill rows of ${columns}`);
    }
    const grid = [rows && columns, rows, x, z, spacing];
    this.#runtime.check("world_set_heights", this.#pointer, Float32Array.from(heights), ...grid);
  }

  /**
   * The height of the level's highest surface under a point.
   * @param {Vector3Like} point
   */
  groundHeight({ x, y, z }) {
    return this.#runtime.call("world_ground_height", this.#pointer, x, y, z);
  }

  /**
   * Call this each frame, at any rate, after animating and before rendering. It reads each model's
   * animated pose, simulates, and shows the result. A step over 0.25 s is cut to that.
   * @param {number} seconds
   */
  step(seconds) {
    const step = Math.min(seconds, MAX_STEP);
    for (const character of this.#characters) character.readAnimation();
    this.#runtime.check("world_step", this.#pointer, step);
    for (const character of this.#characters) character.showSimulation(step);
    const transform = new Float32Array(TRANSFORM);
    this.#objects.forEach((mesh, slot) => {
      if (!mesh) return;
      this.#runtime.check("object_transform", this.#pointer, slot, transform);
      setWorldPose(mesh, position.fromArray(transform), rotation.fromArray(transform, 3));
    });
  }

  /** A snapshot of the simulation. Your mixers and your models' places are yours to keep. */
  save() {
    const snapshot = new Uint8Array(this.#runtime.call("world_snapshot_size", this.#pointer));
    this.#runtime.check("world_save", this.#pointer, snapshot, snapshot.length);
    return snapshot;
  }

  /**
   * Goes back to a snapshot of the same characters and loose objects. The next step shows it.
   * @param {Uint8Array} snapshot
   */
  restore(snapshot) {
    this.#runtime.check("world_restore", this.#pointer, snapshot, snapshot.length);
  }
}

/** A rig's body, and the policy that drives it. `World.loadBundle` makes one. */
export class Bundle {
  /**
   * @internal
   * @param {Runtime} runtime
   * @param {number} pointer
   */
  constructor(runtime, pointer) {
    /** @internal */
    this.runtime = runtime;
    /** @internal */
    this.pointer = pointer;
    /** Metres for each unit of the rig's file. */
    this.scale = runtime.call("bundle_scale", pointer);
    /** In kilograms. */
    this.mass = runtime.call("bundle_mass", pointer);
    const forward = new Float32Array(3);
    runtime.call("bundle_forward", pointer, forward);
    /** The way that the rig faces at rest, in its file's axes. */
    this.forward = new Vector3().fromArray(forward);
    /** The rig's bones, with parents first. A topmost one has the parent -1. */
    this.bones = Array.from({ length: runtime.call("bundle_bone_count", pointer) }, (_, bone) => ({
      name: runtime.text("bundle_bone_name", pointer, bone),
      parent: runtime.call("bundle_bone_parent", pointer, bone),
    }));
    /** The names of the rigid parts, such as "chest" and "right_knee" (the shin). */
    this.bodies = Array.from({ length: runtime.call("bundle_body_count", pointer) }, (_, body) =>
      runtime.text("bundle_body_name", pointer, body),
    );
  }
}

/**
 * Each of a bundle's bones in a model. Names may repeat, so each is sought below its parent.
 * @param {Object3D} model
 * @param {Bundle} bundle
 */
function findBones(model, bundle) {
  /** @type {Object3D[]} */
  const found = [];
  for (const { name, parent } of bundle.bones) {
    const candidates = parent < 0 ? [model] : [...found[parent].children];
    for (const object of candidates) candidates.push(...object.children);
    // Loaders rewrite names. GLTFLoader keeps the file's in `userData`.
    const rewritten = PropertyBinding.sanitizeNodeName(name);
    const matches = candidates.filter(
      (object) =>
        (object.userData.name === name || object.name === rewritten) && !found.includes(object),
    );
    const bone = matches.find((object) => object.type === "Bone") ?? matches[0];
    if (!bone) {
      throw new Error(`deepmimic: the model has no bone "${name}". Is the bundle of another rig?`);
    }
    found.push(bone);
  }
  return found;
}

/**
 * A model with physics. `World.addCharacter` makes one.
 *
 * Each bone's `position` and `quaternion` stay your animation's. The simulated pose is in its `matrix`
 * and `matrixWorld`, so skinning, attached objects and `getWorldPosition` all follow the simulation.
 */
export class Character {
  #runtime;
  #pointer = 0;
  #transforms;
  #scales;

  /**
   * How fast the model goes to where the character has been pushed, as a share of the gap each
   * second. After a fall it goes there at once. At 0, the model is never moved.
   */
  catchUp = 2;

  /**
   * @internal
   * @param {number} world
   * @param {Object3D} model
   * @param {Bundle} bundle
   */
  constructor(world, model, bundle) {
    /** @readonly */
    this.model = model;
    /** @readonly */
    this.bundle = bundle;
    /**
     * The model's object for each of the bundle's bones.
     * @readonly
     */
    this.bones = findBones(model, bundle);
    this.#runtime = bundle.runtime;
    this.#transforms = new Float32Array(TRANSFORM * this.bones.length);
    this.#scales = this.bones.map(() => new Vector3());
    model.scale.setScalar(bundle.scale);
    this.#pointer = this.#runtime.create(
      "character_create",
      world,
      bundle.pointer,
      ...this.#animated(),
    );
    for (const bone of this.bones) bone.matrixAutoUpdate = false;
    // A skinned mesh's bounds are those of its first pose, which a thrown character leaves.
    model.traverse((object) => {
      if (object.type === "SkinnedMesh") object.frustumCulled = false;
    });
  }

  get #live() {
    if (!this.#pointer) throw new Error("deepmimic: the character has been removed");
    return this.#pointer;
  }

  /** The animated bones, and the height that they stand on. */
  #animated() {
    for (const bone of this.bones) bone.updateMatrix();
    this.model.updateWorldMatrix(true, false);
    this.model.updateMatrixWorld(true);
    this.bones.forEach((bone, index) => {
      bone.matrixWorld.decompose(position, rotation, this.#scales[index]);
      if (bone.matrixWorld.determinant() === 0) this.#scales[index].setScalar(0);
      position.toArray(this.#transforms, TRANSFORM * index);
      rotation.toArray(this.#transforms, TRANSFORM * index + 3);
    });
    return [this.#transforms, position.setFromMatrixPosition(this.model.matrixWorld).y];
  }

  /** @internal */
  readAnimation() {
    this.#runtime.check("character_animate", this.#live, ...this.#animated());
  }

  /**
   * @internal
   * @param {number} seconds
   */
  showSimulation(seconds) {
    this.#runtime.call("character_bones", this.#live, this.#transforms);
    if (this.catchUp > 0) this.#moveModel(this.fallen ? 1 : 1 - Math.exp(-this.catchUp * seconds));
    this.bones.forEach((bone, index) => {
      const parent = /** @type {Object3D} */ (bone.parent);
      if (parent.matrixAutoUpdate) parent.updateWorldMatrix(true, false);
      position.fromArray(this.#transforms, TRANSFORM * index);
      rotation.fromArray(this.#transforms, TRANSFORM * index + 3);
      bone.matrixWorld.compose(position, rotation, this.#scales[index]);
      bone.matrix.multiplyMatrices(matrix.copy(parent.matrixWorld).invert(), bone.matrixWorld);
    });
    this.model.updateMatrixWorld(true);
  }

  /** @param {number} share */
  #moveModel(share) {
    const place = this.model.getWorldPosition(new Vector3());
    const change = new Float32Array(3);
    const pivot = Float32Array.of(place.x, place.z);
    this.#runtime.check("character_catch_up", this.#live, share, pivot, change);
    const [x, z, angle] = change;
    const turn = this.model.getWorldQuaternion(new Quaternion());
    turn.premultiply(rotation.setFromAxisAngle(UP, angle)).normalize();
    setWorldPose(this.model, place.add({ x, y: 0, z }), turn);
  }

  /** @internal */
  destroy() {
    this.#runtime.call("character_destroy", this.#live);
    this.#pointer = 0;
    for (const bone of this.bones) bone.matrixAutoUpdate = true;
  }

  /** Whether it follows your animation, is down, or is getting up by itself. */
  get activity() {
    return ACTIVITIES[this.#runtime.call("character_activity", this.#live)];
  }

  /** True from a fall until it stands again. */
  get fallen() {
    return this.#runtime.call("character_fallen", this.#live) !== 0;
  }

  /** The seconds by which it follows your animation, up to 0.3. With less, it balances less well. */
  get delay() {
    return this.#runtime.call("character_delay", this.#live);
  }

  set delay(seconds) {
    this.#runtime.check("character_set_delay", this.#live, seconds);
  }

  /**
   * @param {number} strength From 0, where a limb hangs, to the default of 1.
   * @param {Limb} [limb] By default, all.
   */
  setStrength(strength, limb) {
    for (const name of limb ? [limb] : LIMBS) {
      this.#runtime.check("character_set_strength", this.#live, LIMBS.indexOf(name), strength);
    }
  }

  /** @param {number} assist From the default of 0, where it balances alone, to 1, where it is pinned. */
  setAssist(assist) {
    this.#runtime.check("character_set_assist", this.#live, assist);
  }

  /** @param {boolean} limp A limp character is a ragdoll. Afterwards it gets up. */
  setLimp(limp) {
    this.#runtime.call("character_set_limp", this.#live, Number(limp));
  }

  /** @param {boolean} asleep A sleeping character is not simulated, and shows the plain animation. */
  setAsleep(asleep) {
    this.#runtime.call("character_set_asleep", this.#live, Number(asleep));
  }

  /** Puts it at rest in the model's pose. Call this when you have moved the model somewhere else. */
  teleport() {
    this.#runtime.check("character_teleport", this.#live, ...this.#animated());
  }

  /** @param {string} [name] */
  #body(name) {
    if (name === undefined) return NEAREST_BODY;
    const { bodies } = this.bundle;
    if (bodies.includes(name)) return bodies.indexOf(name);
    throw new Error(`deepmimic: there is no body "${name}". Choose from ${bodies.join(", ")}.`);
  }

  /**
   * Strikes it at a point.
   * @param {Vector3Like} point
   * @param {Vector3Like} impulse In N s. Divide it by `bundle.mass` for the speed that it gives.
   * @param {string} [body] By default, the nearest.
   */
  hit(point, impulse, body) {
    const values = [this.#body(body), floats(point), floats(impulse)];
    this.#runtime.check("character_hit", this.#live, ...values);
  }

  /**
   * Takes hold of it at a point, until `release`.
   * @param {Vector3Like} point
   * @param {number} force The most with which `drag` pulls, in newtons.
   * @param {string} [body] By default, the nearest.
   */
  grab(point, force, body) {
    this.#runtime.check("character_grab", this.#live, this.#body(body), floats(point), force);
  }

  /** @param {Vector3Like} target Where the spot that is held is pulled to. */
  drag(target) {
    this.#runtime.check("character_drag", this.#live, floats(target));
  }

  release() {
    this.#runtime.call("character_release", this.#live);
  }

  /**
   * The first body that a ray meets, or null.
   * @param {Ray} ray Such as a Raycaster's.
   */
  raycast({ origin, direction }) {
    const point = new Float32Array(3);
    const values = [floats(origin), floats(direction), point];
    const body = this.#runtime.call("character_raycast", this.#live, ...values);
    if (body < 0) return null;
    return { body: this.bundle.bodies[body], point: new Vector3().fromArray(point) };
  }

  /**
   * Where a body's centre of mass is, and how the body is turned.
   * @param {string} [body] By default, the pelvis.
   */
  bodyPose(body = this.bundle.bodies[0]) {
    const transform = new Float32Array(TRANSFORM);
    this.#runtime.check("character_body", this.#live, this.#body(body), transform);
    return {
      position: new Vector3().fromArray(transform),
      quaternion: new Quaternion().fromArray(transform, 3),
    };
  }
}
