/** A copy of the model that shows the plain animation. */
import { Mesh, MeshStandardMaterial } from "three";
import { clone } from "three/addons/utils/SkeletonUtils.js";

/** @import { Object3D, Vector3 } from "three" */

/** @param {Object3D} root */
function objectsOf(root) {
  /** @type {Object3D[]} */
  const objects = [];
  root.traverse((object) => objects.push(object));
  return objects;
}

export class Twin {
  #originals;
  #copies;

  /** @param {Object3D} model */
  constructor(model) {
    this.model = clone(model);
    this.model.visible = false;
    this.#originals = objectsOf(model);
    this.#copies = objectsOf(this.model);
    const material = new MeshStandardMaterial({ color: "#9db8ee", roughness: 0.7 });
    for (const copy of this.#copies) {
      copy.matrixAutoUpdate = true;
      if (copy instanceof Mesh) copy.material = material;
    }
  }

  /**
   * A physical character's bones keep their animation in these properties.
   * @param {Vector3} place
   */
  update(place) {
    this.#copies.forEach((copy, index) => {
      const original = this.#originals[index];
      copy.position.copy(original.position);
      copy.quaternion.copy(original.quaternion);
      copy.scale.copy(original.scale);
      if (copy instanceof Mesh && original instanceof Mesh) {
        copy.morphTargetInfluences = original.morphTargetInfluences;
      }
    });
    this.model.position.copy(place);
  }
}
