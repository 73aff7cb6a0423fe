/** Plays takes through three.js's mixer, with cross-fades that may interrupt each other. */
import { AnimationClip, AnimationMixer, LoopOnce, MathUtils, Vector3 } from "three";

/** @import { AnimationAction, Object3D } from "three" */
/** @import { Take, Waypoint } from "./takes.js" */
/** @typedef {{take: Take, action: AnimationAction, age: number, fade: number}} Layer */

export const FADE = 0.3; // Seconds, at least.
export const ACCELERATION = 4; // In m/s². A fade lasts long enough for legs to make the change of speed.
const FEET_PASS = 0.2; // The share of a cycle from the left foot's furthest reach until the feet pass.

export class Animator {
  #mixer;
  /** Each fades in over all those before it. @type {Layer[]} */
  #layers = [];

  /**
   * @param {Object3D} model
   * @param {Take} take
   */
  constructor(model, take) {
    this.#mixer = new AnimationMixer(model);
    this.cut(take);
  }

  get #top() {
    return this.#layers[this.#layers.length - 1];
  }

  /** The take that plays, or is fading in. */
  get take() {
    return this.#top.take;
  }

  /** Seconds since it was started. */
  get age() {
    return this.#top.age;
  }

  /** That of the blend of gaits, in metres a second. */
  get speed() {
    return this.#sumOverGaits((take) => take.speed);
  }

  /** Weighted as they are blended. @param {(take: Take) => number} value */
  #sumOverGaits(value) {
    const gaits = this.#layers.filter(({ take }) => take.isGait);
    return gaits.reduce((sum, { take, action }) => sum + action.weight * value(take), 0);
  }

  /** One gait follows another with the feet in step. @param {Take} take */
  fadeTo(take) {
    // The mixer has one action for each clip, and a take may fade into itself.
    const { name, duration, tracks } = take.clip;
    const action = this.#mixer.clipAction(new AnimationClip(name, duration, tracks)).play();
    if (!take.loops) action.setLoop(LoopOnce, 1);
    action.clampWhenFinished = true;
    action.weight = 0;
    if (take.isGait) {
      const other = this.#layers.find((layer) => layer.take.isGait);
      const phase = other
        ? other.action.time / other.take.clip.duration - other.take.stride
        : FEET_PASS;
      action.time = MathUtils.euclideanModulo(take.stride + phase, 1) * duration;
    }
    const change = Math.abs((take.isGait ? take.speed : 0) - this.speed);
    this.#layers.push({ take, action, age: 0, fade: Math.max(FADE, change / ACCELERATION) });
  }

  /** Shows a take at once. @param {Take} take */
  cut(take) {
    this.fadeTo(take);
    this.#top.age = this.#top.fade;
    this.update(0);
  }

  /** @param {number} seconds */
  #weigh(seconds) {
    let remaining = 1;
    for (const layer of [...this.#layers].reverse()) {
      if (remaining === 0) {
        this.#mixer.uncacheClip(layer.action.stop().getClip());
        this.#layers.splice(this.#layers.indexOf(layer), 1);
        continue;
      }
      layer.age += seconds;
      layer.action.weight = remaining * MathUtils.smoothstep(layer.age, 0, layer.fade);
      remaining -= layer.action.weight;
    }
  }

  /**
   * Poses the model, and returns how the blend of takes moves and turns it, in its own axes.
   * @param {number} seconds
   * @returns {Waypoint}
   */
  update(seconds) {
    this.#weigh(seconds);
    // Gaits share one cadence, in cycles a second, so that they stay in step.
    const cadence =
      this.#sumOverGaits(({ clip }) => 1 / clip.duration) / this.#sumOverGaits(() => 1);
    const travel = { position: new Vector3(), heading: 0 };
    for (const { take, action } of this.#layers) {
      if (take.isGait && cadence > 0) action.timeScale = cadence * take.clip.duration;
      const { position, heading } = take.travel(action.time, action.timeScale * seconds);
      travel.position.addScaledVector(position, action.weight);
      travel.heading += heading * action.weight;
    }
    this.#mixer.update(seconds);
    return travel;
  }
}
