/** The visitor's hold on the character, and the cord that shows it. */
import { CylinderGeometry, Group, Mesh, MeshBasicMaterial, SphereGeometry, Vector3 } from "three";

/** @import { Character } from "../deepmimic.js" */

const FORCE = 14; // Newtons for each kilogram of the character, so that it can just be lifted.
const MAX_FORCE = 100_000; // That the runtime takes.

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
    this.#character.grab(point, Math.min(FORCE * this.#character.bundle.mass, MAX_FORCE), body);
    this.#held = { body, spot: point.clone().sub(position).applyQuaternion(quaternion.invert()) };
    this.marker.visible = true;
    this.drag(point);
  }

  /** @param {Vector3} target */
  drag(target) {
    if (!this.#held) return;
    this.#character.drag(target);
    this.marker.position.copy(target);
  }

  release() {
    this.#character.release();
    this.#held = null;
    this.marker.visible = false;
  }

  /** Draws the cord to where the spot now is. */
  update() {
    if (!this.#held) return;
    const { position, quaternion } = this.#character.bodyPose(this.#held.body);
    const end = new Vector3().copy(this.#held.spot).applyQuaternion(quaternion).add(position);
    this.#cord.scale.z = Math.max(end.distanceTo(this.marker.position), 1e-3);
    this.#cord.lookAt(end);
  }
}
