/** Chooses the take, and carries the model over the level. It is what a game's own controller does. */
import { MathUtils, Vector3 } from "three";
import { ACCELERATION, Animator, FADE } from "./animator.js";
import { wrapped } from "./takes.js";

/** @import { Character, World } from "../deepmimic.js" */
/** @import { Take } from "./takes.js" */
/** @typedef {{idle: Take, walk: Take, run: Take}} Gaits */
/** @typedef {{heading: number, runs: boolean}} Steering */

export const ARENA_RADIUS = 14;
const HIGHEST_STEP = 0.3; // Of the legs' length.
const CLEARANCE = 0.4; // From a wall.
const WALKING_TURN = 3.2; // Radians a second.
const SHARP_TURN = 2; // Radians.
const SIDEWAYS_PULL = 5; // In m/s², at most. So a fast take turns in a wider curve.
const CLIMB_RATE = 12; // The share of a change in the ground's height that is made up each second.
const HOLD = 0.4; // Seconds at the end of a take that does not loop.
const PAUSE = 1.2; // Seconds of standing before such a take is played again.
// A game's run is faster, and turns harder, than a body can. Paces are speeds over √(gravity × legs).
const [RUNNING_ASSIST, WALKING_PACE, RUNNING_PACE] = [0.6, 0.5, 0.75];
const ASSIST_RELEASE = 0.5; // A second. The character is still slowing down when its animation has.

export class Walker {
  #world;
  #character;
  #gaits;
  #legs;
  /** What it does while it is not steered. @type {Take} */
  #chosen;
  #turnsBack = false;
  /** What the visitor has set, from 0 to 1. */
  assist = 0;
  helpsRunning = true;
  /** The assist that it gets for its speed. The greater of the two counts. */
  runningAssist = 0;

  /**
   * @param {World} world
   * @param {Character} character Its model faces +Z.
   * @param {Gaits} gaits
   * @param {number} legs Their length.
   */
  constructor(world, character, gaits, legs) {
    this.#legs = legs;
    this.#world = world;
    this.#character = character;
    this.#gaits = gaits;
    this.#chosen = gaits.idle;
    this.animator = new Animator(character.model, gaits.idle);
    character.teleport();
  }

  /** The angle from +Z towards +X in which the model faces. */
  get heading() {
    const { x, z } = new Vector3(0, 0, 1).applyQuaternion(this.#character.model.quaternion);
    return Math.atan2(x, z);
  }

  /** Plays a take, again and again, until the character is steered. @param {Take} take */
  choose(take) {
    this.#chosen = take;
    if (!this.#character.fallen) this.animator.fadeTo(take);
  }

  /** Stands it on the origin. */
  reset() {
    this.#character.model.position.setScalar(0);
    this.#character.model.quaternion.identity();
    this.#chosen = this.#gaits.idle;
    this.animator.cut(this.#chosen);
    this.runningAssist = 0;
    this.#character.teleport();
  }

  /**
   * @param {number} seconds
   * @param {Steering | null} steering
   */
  update(seconds, steering) {
    const { model, fallen } = this.#character;
    if (steering) this.#chosen = this.#gaits.idle;
    if (fallen) this.#keepPlaying(this.#gaits.idle);
    else if (steering) this.#steer(seconds, steering);
    else this.#perform(seconds);

    const { position, heading } = this.animator.update(seconds);
    position.applyQuaternion(model.quaternion);
    if (!this.#isBlocked(position, CLEARANCE / 2)) model.position.add(position);
    model.rotateY(heading);
    const ground = this.#ground(model.position);
    model.position.y = MathUtils.damp(model.position.y, ground, CLIMB_RATE, seconds);
    this.#help(seconds);
  }

  /** @param {number} seconds */
  #help(seconds) {
    const pace = this.animator.speed / Math.sqrt(9.81 * this.#legs);
    const wanted = RUNNING_ASSIST * MathUtils.smoothstep(pace, WALKING_PACE, RUNNING_PACE);
    const released = this.runningAssist - ASSIST_RELEASE * seconds;
    this.runningAssist = this.helpsRunning ? Math.max(wanted, released) : 0;
    this.#character.setAssist(Math.max(this.assist, this.runningAssist));
  }

  /** @param {Vector3} place */
  #ground({ x, z }) {
    return this.#world.groundHeight({ x, y: 100, z });
  }

  /**
   * Whether a wall, or the arena's edge, is within a distance that way.
   * @param {Vector3} way
   * @param {number} distance
   */
  #isBlocked(way, distance) {
    const here = this.#character.model.position.clone().setY(0);
    const steps = Math.ceil(distance / CLEARANCE);
    const step = way.clone().setLength(distance / steps);
    for (let index = 0; index < steps; index++) {
      const [ground, radius] = [this.#ground(here), here.length()];
      here.add(step);
      if (this.#ground(here) - ground > HIGHEST_STEP * this.#legs) return true;
      if (here.length() > Math.max(ARENA_RADIUS, radius)) return true;
    }
    return false;
  }

  /**
   * @param {number} heading
   * @param {number} seconds
   */
  #turnTowards(heading, seconds) {
    const most = seconds * Math.min(WALKING_TURN, SIDEWAYS_PULL / this.animator.speed);
    const gap = wrapped(heading - this.heading);
    this.#character.model.rotateY(MathUtils.clamp(gap * 8 * seconds, -most, most));
  }

  /**
   * @param {number} seconds
   * @param {Steering} steering
   */
  #steer(seconds, { heading, runs }) {
    const { idle, walk, run } = this.#gaits;
    const way = new Vector3(Math.sin(heading), 0, Math.cos(heading));
    // It slows down in time for a wall, and for a sharp turn.
    const isClear = (/** @type {Take} */ { speed }) =>
      !this.#isBlocked(way, CLEARANCE + (speed / 2) * Math.max(FADE, speed / ACCELERATION));
    const mayRun = runs && Math.abs(wrapped(heading - this.heading)) < SHARP_TURN && isClear(run);
    const blocked = !isClear(walk);
    this.#keepPlaying(blocked ? idle : mayRun ? run : walk);
    if (!blocked) this.#turnTowards(heading, seconds);
  }

  /** Fades to a take unless it plays already. One that does not loop fades into itself. @param {Take} take */
  #keepPlaying(take) {
    const { animator } = this;
    const ends = !take.loops && animator.age > Math.max(take.clip.duration - FADE, FADE);
    if (animator.take !== take || ends) animator.fadeTo(take);
  }

  /** @param {number} seconds */
  #perform(seconds) {
    const { animator } = this;
    const [take, { idle }] = [this.#chosen, this.#gaits];
    if (take.loops || take === idle) this.#keepPlaying(take);
    else if (animator.take !== take && animator.age > PAUSE) animator.fadeTo(take);
    else if (animator.take === take && animator.age > take.clip.duration + HOLD) {
      animator.fadeTo(idle);
    }
    if (take.isGait) this.#avoidWalls(take, seconds);
  }

  /**
   * Turns a take that travels for ever away from what is in its way.
   * @param {Take} take
   * @param {number} seconds
   */
  #avoidWalls(take, seconds) {
    const way = take.travel(0, take.clip.duration).position;
    way.applyQuaternion(this.#character.model.quaternion);
    const curve = take.speed / Math.min(WALKING_TURN, SIDEWAYS_PULL / take.speed);
    // It keeps turning until the way is well clear, or it would zigzag along the edge.
    this.#turnsBack = this.#isBlocked(way, curve + (this.#turnsBack ? 3 : 1));
    if (this.#turnsBack) this.#turnTowards(this.heading + 1, seconds);
  }
}
