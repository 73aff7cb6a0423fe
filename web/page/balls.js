/** The balls that the visitor throws. */
import { Color, Float32BufferAttribute, Mesh, MeshStandardMaterial, SphereGeometry } from "three";
import { looseMass } from "./level.js";

/** @import { Object3D, Vector3 } from "three" */
/** @import { World } from "../deepmimic.js" */

// Masses are shares of the character's, so that any character takes them alike.
const KINDS = {
  light: { radius: 0.13, mass: 0.075, speed: 10, colors: ["#ff5a4e", "#fff6ea"] },
  heavy: { radius: 0.26, mass: 0.55, speed: 10, colors: ["#232a3d", "#3d4765"] },
};
export const MAX_BALLS = 10; // Beyond these, the oldest goes.
const HEAD_START = 1.8; // Metres. One that began at the camera would fill the view.
const GRAVITY = 9.81;

/**
 * A ball with stripes, which show it roll.
 * @param {{radius: number, colors: string[]}} kind
 */
function stripedBall({ radius, colors }) {
  const geometry = new SphereGeometry(radius, 24, 14).toNonIndexed();
  const { uv } = geometry.attributes;
  const shades = Array.from({ length: uv.count }, (_, vertex) => {
    const first = vertex - (vertex % 3);
    const around = (uv.getX(first) + uv.getX(first + 1) + uv.getX(first + 2)) / 3;
    return new Color(colors[Math.floor(around * 6) & 1]).toArray();
  });
  geometry.setAttribute("color", new Float32BufferAttribute(shades.flat(), 3));
  const ball = new Mesh(
    geometry,
    new MeshStandardMaterial({ vertexColors: true, roughness: 0.35 }),
  );
  ball.castShadow = ball.receiveShadow = true;
  return ball;
}

export class Balls {
  #world;
  #scene;
  #mass;
  #originals = { light: stripedBall(KINDS.light), heavy: stripedBall(KINDS.heavy) };
  /** The oldest comes first. @type {Mesh[]} */
  thrown = [];

  /**
   * @param {World} world
   * @param {Object3D} scene
   * @param {number} mass The character's.
   */
  constructor(world, scene, mass) {
    this.#world = world;
    this.#scene = scene;
    this.#mass = mass;
  }

  /**
   * Throws one so that it meets a target.
   * @param {keyof typeof KINDS} name
   * @param {Vector3} from The side that it comes from, such as the camera's place.
   * @param {Vector3} target
   * @param {Vector3} [targetVelocity]
   */
  throw(name, from, target, targetVelocity) {
    const { radius, mass, speed } = KINDS[name];
    if (this.thrown.length === MAX_BALLS) this.#remove(1);
    const ball = this.#originals[name].clone();
    const distance = Math.max(from.distanceTo(target) - HEAD_START, 2 * radius);
    ball.position.subVectors(from, target).setLength(distance).add(target);
    const ground = this.#world.groundHeight({ ...ball.position, y: 100 });
    ball.position.y = Math.max(ball.position.y, ground + 2 * radius);
    const seconds = distance / speed;
    const velocity = target.clone().sub(ball.position).divideScalar(seconds);
    if (targetVelocity) velocity.add(targetVelocity);
    velocity.y += (GRAVITY * seconds) / 2;
    this.#scene.add(ball);
    this.#world.addBall(ball, looseMass(mass * this.#mass));
    this.#world.setVelocity(ball, velocity, { x: velocity.z, y: 2, z: -velocity.x });
    this.thrown.push(ball);
  }

  clear() {
    this.#remove(MAX_BALLS);
  }

  /** @param {number} count */
  #remove(count) {
    for (const ball of this.thrown.splice(0, count)) this.#world.remove(ball.removeFromParent());
  }
}
