/** Everything in the scene, what the visitor can do to it, and one frame of it. */
import { MathUtils, Vector3 } from "three";
import { Balls } from "./balls.js";
import { Grip } from "./grip.js";
import { Level } from "./level.js";
import { Stage } from "./stage.js";
import { Twin } from "./twin.js";

/** @import { Limb, World } from "../deepmimic.js" */
/** @import { Hero } from "./hero.js" */
/** @import { Steering } from "./walker.js" */

const TWIN_GAP = 0.75; // Of the character's height.

export class Game {
  #velocity = new Vector3(); // The model's.
  /** As the visitor has set them, from 0 to 1. @type {Map<Limb, number>} */
  strengths = new Map();

  /**
   * @param {HTMLCanvasElement} canvas
   * @param {World} world
   * @param {Hero} hero
   */
  constructor(canvas, world, hero) {
    this.world = world;
    this.hero = hero;
    hero.model.traverse((object) => {
      object.castShadow = object.receiveShadow = true;
    });
    this.stage = new Stage(canvas, hero.height);
    const { mass } = hero.character.bundle;
    this.level = new Level(world, this.stage.scene, mass, hero.takes.legs);
    this.balls = new Balls(world, this.stage.scene, mass);
    this.grip = new Grip(hero.character);
    this.twin = new Twin(hero.model);
    this.stage.scene.add(hero.model, this.twin.model, this.grip.marker);
  }

  /** Throws a ball at the chest. @param {"light" | "heavy"} kind */
  throwAtHero(kind) {
    const { position } = this.hero.character.bodyPose("chest");
    // It comes in from the side, so that it does not hide what it does.
    const from = this.stage.camera.position.clone().sub(position).setLength(2).add(position);
    from.addScaledVector(this.stage.right, 4.5);
    this.balls.throw(kind, from.setY(position.y + 0.2), position, this.#velocity);
  }

  /** Takes the right hand, and pulls it up and to the side. */
  pullHand() {
    const { position } = this.hero.character.bodyPose("right_wrist");
    this.grip.grab("right_wrist", position);
    const side = new Vector3(-0.35, 0.4, 0.2).multiplyScalar(this.hero.height);
    this.grip.drag(side.applyQuaternion(this.hero.model.quaternion).add(position));
  }

  reset() {
    this.grip.release();
    this.balls.clear();
    this.level.reset();
    this.hero.walker.reset();
    this.stage.reset();
  }

  /**
   * @param {number} seconds
   * @param {Steering | null} steering
   */
  update(seconds, steering) {
    const { model, character, walker, height } = this.hero;
    const before = model.position.clone();
    walker.update(seconds, steering);
    if (seconds > 0) this.#velocity.subVectors(model.position, before).divideScalar(seconds);
    for (const [limb, strength] of this.strengths) {
      character.setStrength(Math.min(strength, this.grip.strengthOf(limb)), limb);
    }
    this.world.step(seconds);
    this.grip.update();

    const spot = character.bodyPose().position.setY(model.position.y);
    if (this.twin.model.visible) {
      const aside = this.stage.right.multiplyScalar(-TWIN_GAP * height);
      const place = model.position.clone().add(aside);
      const ground = this.world.groundHeight({ ...place, y: 100 });
      this.twin.update(place.setY(MathUtils.damp(this.twin.model.position.y, ground, 12, seconds)));
      spot.addScaledVector(aside, 0.5);
    }
    // Were the camera to follow a held character, the pointer would pull it on for ever.
    if (!this.grip.marker.visible) this.stage.follow(spot, seconds);
  }
}
