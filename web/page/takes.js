/** Measures a file's takes, and turns each into a clip on the spot and a path that the model travels. */
import {
  AnimationClip,
  AnimationMixer,
  LoopOnce,
  MathUtils,
  Matrix4,
  Quaternion,
  QuaternionKeyframeTrack,
  Vector3,
  VectorKeyframeTrack,
} from "three";
import { clone } from "three/addons/utils/SkeletonUtils.js";

/** @import { Object3D } from "three" */
/** @typedef {{position: Vector3, heading: number}} Waypoint */
/** @typedef {{pelvis: Matrix4, parent: Matrix4, feet: Vector3[]}} Sample In the model's axes and metres. */

const RATE = 60; // Samples a second.
const UP = new Vector3(0, 1, 0);
// Lengths are shares of the legs', so that they suit any build.
const TRAVELS = 0.5; // From this far between its ends, a take has root motion.
const PLANTED = 0.025; // A foot stands while it is this near to its lowest.
const ON_FLOOR = 0.12;
const SLOWEST_GAIT = 0.2; // A second.
const STANDS_STILL = 0.05; // Metres a second.
const SEAM_ANGLE = 0.35; // Radians by which a joint may differ between the ends of a loop.
const FACES_AWAY = 1.2; // Radians. A stance may turn the pelvis by less, and stays as it is.

/** An angle from -π to π. @param {number} angle */
export const wrapped = (angle) => MathUtils.euclideanModulo(angle + Math.PI, 2 * Math.PI) - Math.PI;

/** @param {number[]} values */
const median = (values) => [...values].sort((a, b) => a - b)[values.length >> 1];

/** @param {Matrix4} matrix */
const placeOf = (matrix) => new Vector3().setFromMatrixPosition(matrix);

/** A clip that stays over the model's origin and faces +Z, and how the model must move under it. */
export class Take {
  /**
   * @param {AnimationClip} clip
   * @param {Waypoint[]} path At even times, from the clip's start to its end.
   * @param {boolean} loops
   * @param {number} stride The share of the clip at which the left foot is furthest ahead.
   */
  constructor(clip, path, loops, stride) {
    this.clip = clip;
    this.path = path;
    this.loops = loops;
    this.stride = stride;
    /** Its mean, in metres a second. */
    this.speed = path[0].position.distanceTo(path[path.length - 1].position) / clip.duration;
    /** Whether it is a cycle that travels. */
    this.isGait = loops && this.speed > STANDS_STILL;
  }

  /** @param {number} time */
  #waypoint(time) {
    const last = this.path.length - 1;
    const at = MathUtils.clamp(time / this.clip.duration, 0, 1) * last;
    const index = Math.min(Math.floor(at), last - 1);
    const [before, after] = [this.path[index], this.path[index + 1]];
    return {
      position: before.position.clone().lerp(after.position, at - index),
      heading: MathUtils.lerp(before.heading, after.heading, at - index),
    };
  }

  /**
   * How the model moves and turns from a time on, in its own axes.
   * @param {number} time
   * @param {number} seconds
   * @returns {Waypoint}
   */
  travel(time, seconds) {
    const [from, to] = [this.#waypoint(time), this.#waypoint(time + seconds)];
    const position = to.position.sub(from.position).applyAxisAngle(UP, -from.heading);
    const beyond = time + seconds - this.clip.duration;
    const next = this.loops && beyond > 0 ? this.travel(0, beyond) : null;
    return {
      position: next ? position.add(next.position) : position,
      heading: to.heading - from.heading + (next?.heading ?? 0),
    };
  }
}

/** Whether each joint ends as it began. @param {AnimationClip} clip */
function closes(clip) {
  return clip.tracks.every((track) => {
    if (track.ValueTypeName !== "quaternion") return true;
    const size = track.getValueSize();
    const value = size === 12 ? 4 : 0; // A cubic key has its value between two tangents.
    const first = new Quaternion().fromArray(track.values, value).normalize();
    const last = new Quaternion().fromArray(track.values, track.values.length - size + value);
    return first.angleTo(last.normalize()) < SEAM_ANGLE;
  });
}

/** A file's takes. Each is measured when it is first asked for. */
export class Takes {
  #clips;
  #probe;
  /** @type {Object3D} */
  #pelvis;
  /** @type {Object3D[]} */
  #feet;
  #rest;
  /** @type {Map<number, Take>} */
  #measured = new Map();

  /**
   * @param {Object3D} model At rest on the origin, facing +Z, and in metres.
   * @param {AnimationClip[]} clips
   * @param {{pelvis: Object3D, feet: Object3D[]}} bones The left foot comes first.
   */
  constructor(model, clips, { pelvis, feet }) {
    this.#clips = clips;
    this.#probe = clone(model);
    this.#probe.traverse((object) => {
      object.matrixAutoUpdate = true;
    });
    [this.#pelvis, ...this.#feet] = [pelvis, ...feet].map(
      ({ name }) => /** @type {Object3D} */ (this.#probe.getObjectByName(name)),
    );
    this.#rest = this.#sample();
    /** The pelvis's height above the ankles. */
    this.legs = placeOf(this.#rest.pelvis).y - this.#rest.feet[0].y;
  }

  /** @param {number} index */
  get(index) {
    const take = this.#measured.get(index) ?? this.#measure(this.#clips[index]);
    this.#measured.set(index, take);
    return take;
  }

  /** @returns {Sample} */
  #sample() {
    const feet = this.#feet.map((foot) => foot.getWorldPosition(new Vector3()));
    const parent = /** @type {Object3D} */ (this.#pelvis.parent);
    return { pelvis: this.#pelvis.matrixWorld.clone(), parent: parent.matrixWorld.clone(), feet };
  }

  /**
   * @param {AnimationClip} clip
   * @param {number[]} times
   */
  #samples(clip, times) {
    const mixer = new AnimationMixer(this.#probe);
    const action = mixer.clipAction(clip).setLoop(LoopOnce, 1).play();
    const samples = times.map((time) => {
      action.time = time;
      mixer.update(0);
      return this.#sample();
    });
    action.stop();
    return samples;
  }

  /** How far the pelvis has turned from +Z, or 0 if it is not upright. @param {Sample} sample */
  #heading({ pelvis }) {
    const turn = this.#rest.pelvis.clone().invert().premultiply(pelvis);
    if (UP.clone().transformDirection(turn).y < 0.5) return 0;
    const side = new Vector3(1, 0, 0).transformDirection(turn);
    return Math.atan2(-side.z, side.x);
  }

  /**
   * The velocity at which a cycle on the spot must be carried for its feet to stand still.
   * @param {Sample[]} samples
   * @param {number} step
   */
  #impliedVelocity(samples, step) {
    const velocities = this.#rest.feet.map((resting, foot) => {
      const places = samples.map(({ feet }) => feet[foot]);
      const lowest = places.reduce((least, { y }) => Math.min(least, y), Infinity);
      const stands = places.map(({ y }) => y < lowest + PLANTED * this.legs);
      const moves = places
        .slice(1)
        .map((place, index) => places[index].clone().sub(place))
        .filter((_, index) => stands[index] && stands[index + 1]);
      if (!moves.length || Math.abs(lowest - resting.y) > ON_FLOOR * this.legs) {
        return new Vector3();
      }
      const [x, z] = [moves.map(({ x }) => x), moves.map(({ z }) => z)].map(median);
      return new Vector3(x, 0, z).divideScalar(step);
    });
    const [left, right] = velocities;
    const isGait = left.dot(right) > (SLOWEST_GAIT * this.legs) ** 2;
    return isGait ? left.lerp(right, 0.5) : new Vector3();
  }

  /** @param {AnimationClip} source */
  #measure(source) {
    // A pose has no length, and is held.
    const clip = new AnimationClip(source.name, source.duration || 1, source.tracks);
    const count = Math.ceil(clip.duration * RATE);
    const times = Array.from({ length: count + 1 }, (_, index) => (index / count) * clip.duration);
    const samples = this.#samples(clip, times);
    const places = samples.map(({ pelvis }) => placeOf(pelvis).setY(0));
    const [first, last] = [samples[0], samples[count]];
    const loops =
      closes(clip) && Math.abs(placeOf(first.pelvis).y - placeOf(last.pelvis).y) < 0.1 * this.legs;
    const leads = samples.map(({ feet }) => feet[0].z - feet[1].z);
    const stride = leads.reduce((best, lead, index) => (lead > leads[best] ? index : best), 0);

    const heading = this.#heading(first);
    const travels = places.some((place) => place.length() > TRAVELS * this.legs);
    if (travels || Math.abs(heading) > FACES_AWAY) {
      const turn = loops ? 0 : wrapped(this.#heading(last) - heading);
      const way = places[count].clone().sub(places[0]);
      const course = Math.atan2(way.x, way.z);
      // A cycle that goes ahead is turned by its course, as its pelvis swings from side to side.
      const goesAhead = loops && way.length() > this.legs * TRAVELS;
      const start = goesAhead && Math.abs(wrapped(course - heading)) < 0.5 ? course : heading;
      const path = places.map((position, index) => ({
        position,
        heading: start + (turn * index) / count,
      }));
      const onTheSpot = this.#withoutTravel(clip, times, samples, path);
      return new Take(onTheSpot, path, loops, stride / count);
    }
    const velocity = loops ? this.#impliedVelocity(samples, times[1]) : new Vector3();
    const path = [0, clip.duration].map((time) => ({
      position: velocity.clone().multiplyScalar(time),
      heading: 0,
    }));
    return new Take(clip, path, loops, stride / count);
  }

  /**
   * The clip, with its pelvis as it is seen from along a path.
   * @param {AnimationClip} clip
   * @param {number[]} times
   * @param {Sample[]} samples
   * @param {Waypoint[]} path
   */
  #withoutTravel(clip, times, samples, path) {
    const locals = samples.map(({ pelvis, parent }, index) => {
      const carrier = new Matrix4().makeRotationY(path[index].heading);
      carrier.setPosition(path[index].position).multiply(parent);
      const local = { position: new Vector3(), quaternion: new Quaternion() };
      carrier.invert().multiply(pelvis).decompose(local.position, local.quaternion, new Vector3());
      return local;
    });
    const { name } = this.#pelvis;
    const own = [
      new VectorKeyframeTrack(
        `${name}.position`,
        times,
        locals.flatMap(({ position }) => position.toArray()),
      ),
      new QuaternionKeyframeTrack(
        `${name}.quaternion`,
        times,
        locals.flatMap(({ quaternion }) => quaternion.toArray()),
      ),
    ];
    const others = clip.tracks.filter((track) => own.every(({ name }) => name !== track.name));
    return new AnimationClip(clip.name, clip.duration, [...others, ...own]);
  }
}
