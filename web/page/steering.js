/** The keys and the thumb stick that steer the character and the camera. */
import { Vector2 } from "three";

/** @import { Game } from "./game.js" */
/** @import { Steering } from "./walker.js" */

const HELD_KEYS = /^(Key[WASDQEG]|Arrow.+|Minus|Equal)$/;
const [DEAD_ZONE, RUNS_FROM] = [0.2, 0.9]; // Of the stick's reach.
const [ORBIT_RATE, ZOOM_RATE] = [2, 1]; // In radians, and in e-folds, a second.

/** Whether a key is the game's, and not the browser's or a focused control's. @param {KeyboardEvent} event */
export function isForGame({ ctrlKey, metaKey, altKey, code, target }) {
  const takesArrows = target instanceof Element && target.matches("select, [type=range]");
  return !(ctrlKey || metaKey || altKey || (takesArrows && code.startsWith("Arrow")));
}

export class Controls {
  #game;
  /** @type {Set<string>} */
  #keys = new Set();
  #shift = false;
  #stick = new Vector2(); // Right and ahead, up to a length of 1.

  /**
   * @param {Game} game
   * @param {HTMLElement} stick
   */
  constructor(game, stick) {
    this.#game = game;
    addEventListener("keydown", (event) => {
      this.#shift = event.shiftKey;
      if (!HELD_KEYS.test(event.code) || !isForGame(event)) return;
      event.preventDefault();
      if (event.code === "KeyG" && !event.repeat) game.pullHand();
      this.#keys.add(event.code);
    });
    addEventListener("keyup", (event) => {
      this.#shift = event.shiftKey;
      this.#release(event.code);
    });
    // Keys that go up in another window are never heard of.
    addEventListener("blur", () => {
      for (const code of this.#keys) this.#release(code);
    });
    this.#listenToStick(stick);
  }

  /** @param {string} code */
  #release(code) {
    if (this.#keys.delete(code) && code === "KeyG") this.#game.grip.release();
  }

  /** @param {HTMLElement} stick */
  #listenToStick(stick) {
    const push = (/** @type {number} */ x, /** @type {number} */ y) => {
      this.#stick.set(x, y).clampLength(0, 1);
      stick.style.setProperty("--x", String(this.#stick.x));
      stick.style.setProperty("--y", String(-this.#stick.y));
    };
    const follow = (/** @type {PointerEvent} */ event) => {
      if (!stick.hasPointerCapture(event.pointerId)) return;
      const { left, top, width } = stick.getBoundingClientRect();
      push((2 * (event.clientX - left)) / width - 1, 1 - (2 * (event.clientY - top)) / width);
    };
    stick.addEventListener("pointerdown", (event) => {
      stick.setPointerCapture(event.pointerId);
      follow(event);
    });
    stick.addEventListener("pointermove", follow);
    for (const type of ["pointerup", "pointercancel"]) {
      stick.addEventListener(type, () => push(0, 0));
    }
  }

  /** 1 if any of these keys is down. @param {...string} codes */
  #down(...codes) {
    return Number(codes.some((code) => this.#keys.has(code)));
  }

  /**
   * Moves the camera, and returns where the visitor wants the character to go.
   * @param {number} seconds
   * @returns {Steering | null}
   */
  update(seconds) {
    const { stage } = this.#game;
    const orbit = this.#down("KeyQ") - this.#down("KeyE");
    const zoom = this.#down("Minus") - this.#down("Equal");
    if (orbit) stage.controls.rotateLeft(orbit * ORBIT_RATE * seconds);
    if (zoom) stage.controls.dollyIn(Math.exp(zoom * ZOOM_RATE * seconds));

    const way = new Vector2(
      this.#down("KeyD", "ArrowRight") - this.#down("KeyA", "ArrowLeft"),
      this.#down("KeyW", "ArrowUp") - this.#down("KeyS", "ArrowDown"),
    ).add(this.#stick);
    if (way.length() < DEAD_ZONE) return null;
    return {
      heading: stage.heading - Math.atan2(way.x, way.y),
      runs: this.#shift || this.#stick.length() > RUNS_FROM,
    };
  }
}
