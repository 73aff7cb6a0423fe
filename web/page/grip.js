/** The visitor's hold on the character, and the cord that shows it. */
import { CylinderGeometry, Group, Mesh, MeshBasicMaterial, SphereGeometry, Vector3 } from "three";

/** @import { Character, Limb } from "../deepmimic.js" */

// The cord is elastic, so a short pull moves a limb and a long one lifts the whole character.
const PULL = { slack: 0.6, perMetre: 14, most: 16 }; // Newtons for each of its kilograms.
const MAX_FORCE = 100_000; // That the runtime takes.
/** A limb that is held gives way, to this strength. @type {[RegExp, Limb, number][]} */
const YIELDING = [
  [/right_(shoulder|elbow|wrist)/, "rightArm", 0.2],
  [/left_(shoulder|elbow|wrist)/, "leftArm", 0.2],
  [/right_(hip|knee|ankle)/, "rightLeg", 0.5],
  [/left_(hip|knee|ankle)/, "leftLeg", 0.5],
];

export class Grip {
  #character;
  /** The spot is in the body's own axes. @type {{body: string, spot: Vector3} | null} */
  #held = null;
  #cord;
  marker = new Group();

  /** @param {Character} character */
  constructor(character) {
    this.#character = character;
    const material = new MeshBasicMaterial({ color: "#1d2437" });
    const cord = new CylinderGeometry(0.006, 0.006, 1, 6).translate(0, 0.5, 0).rotateX(Math.PI / 2);
    this.#cord = new Mesh(cord, material);
    this.marker.add(this.#cord, new Mesh(new SphereGeometry(0.03, 12, 8), material));
    this.marker.visible = false;
  }

  /**
   * @param {string} body
   * @param {Vector3} point
   */
  grab(body, point) {
    const { position, quaternion } = this.#character.bodyPose(body);
    this.#held = { body, spot: point.clone().sub(position).applyQuaternion(quaternion.invert()) };
    this.marker.visible = true;
    this.drag(point);
  }

  /** @param {Vector3} target */
  drag(target) {
    this.marker.position.copy(target);
  }

  release() {
    this.#character.release();
    this.#held = null;
    this.marker.visible = false;
  }

  /** The most strength that the hold leaves a limb. @param {Limb} limb */
  strengthOf(limb) {
    const body = this.#held?.body ?? "";
    return YIELDING.find(([bodies, own]) => own === limb && bodies.test(body))?.[2] ?? 1;
  }

  /** Draws the cord to where the spot now is, and pulls by how far it is stretched. */
  update() {
    if (!this.#held) return;
    const { body, spot } = this.#held;
    const { position, quaternion } = this.#character.bodyPose(body);
    const end = spot.clone().applyQuaternion(quaternion).add(position);
    const length = end.distanceTo(this.marker.position);
    const pull = Math.min(PULL.slack + PULL.perMetre * length, PULL.most);
    this.#character.grab(end, Math.min(pull * this.#character.bundle.mass, MAX_FORCE), body);
    this.#character.drag(this.marker.position);
    this.#cord.scale.z = Math.max(length, 1e-3);
    this.#cord.lookAt(end);
  }
}
