/** The mouse and fingers on the scene: a tap throws, a drag pulls a limb, and any other turns the camera. */
import { Plane, Raycaster, Vector2, Vector3 } from "three";

/** @import { Game } from "./game.js" */

const SLOP = 6; // Pixels that a tap may move.
const REACH = { mouse: 6, finger: 18 }; // Pixels by which a press may miss a limb.
const FARTHEST = 15; // Metres to which a ball is thrown.

/** @param {Game} game */
export function listenToPointer(game) {
  const { camera, controls, renderer } = game.stage;
  const canvas = renderer.domElement;
  const raycaster = new Raycaster();
  /** @type {{start: PointerEvent, hit: ReturnType<typeof pick>, moved: boolean} | null} */
  let press = null;

  /**
   * @param {number} x
   * @param {number} y
   */
  function rayThrough(x, y) {
    const { left, top, width, height } = canvas.getBoundingClientRect();
    const spot = new Vector2((2 * (x - left)) / width - 1, 1 - (2 * (y - top)) / height);
    camera.updateMatrixWorld();
    raycaster.setFromCamera(spot, camera);
    return raycaster.ray;
  }

  /** The body under the pointer, or near it. @param {PointerEvent} event */
  function pick({ clientX, clientY, pointerType }) {
    const reach = pointerType === "mouse" ? REACH.mouse : REACH.finger;
    for (let index = 0; index <= 16; index++) {
      const [radius, angle] = [(Math.ceil(index / 8) * reach) / 2, (index * Math.PI) / 4];
      const ray = rayThrough(
        clientX + radius * Math.cos(angle),
        clientY + radius * Math.sin(angle),
      );
      const hit = game.hero.character.raycast(ray);
      if (hit) return hit;
    }
    return null;
  }

  /** What the pointer shows of the level. @param {PointerEvent} event */
  function spotUnder({ clientX, clientY }) {
    const ray = rayThrough(clientX, clientY);
    const [box] = raycaster.intersectObjects([...game.level.boxes, ...game.level.crates]);
    const floor = ray.distanceToPlane(new Plane(new Vector3(0, 1, 0))) ?? Infinity;
    return ray.at(Math.min(box?.distance ?? Infinity, floor, FARTHEST), new Vector3());
  }

  // It captures, so that it comes before the camera's own listener.
  canvas.addEventListener(
    "pointerdown",
    (event) => {
      if (press) {
        press.moved ||= !press.hit; // A second finger makes a pinch, which throws nothing.
        return;
      }
      press = { start: event, hit: pick(event), moved: false };
      controls.enabled = !press.hit;
      canvas.setPointerCapture(event.pointerId);
    },
    { capture: true },
  );

  canvas.addEventListener("pointermove", (event) => {
    if (!press) canvas.style.cursor = pick(event) ? "grab" : "";
    if (event.pointerId !== press?.start.pointerId) return;
    const { start, hit } = press;
    if (!press.moved) {
      if (Math.hypot(event.clientX - start.clientX, event.clientY - start.clientY) < SLOP) return;
      press.moved = true;
      if (hit) game.grip.grab(hit.body, hit.point);
    }
    if (!hit) return;
    canvas.style.cursor = "grabbing";
    const facing = camera.getWorldDirection(new Vector3());
    const plane = new Plane().setFromNormalAndCoplanarPoint(facing, hit.point);
    const target = rayThrough(event.clientX, event.clientY).intersectPlane(plane, new Vector3());
    if (target) game.grip.drag(target.setY(Math.max(target.y, 0.05)));
  });

  /** @param {PointerEvent} event */
  function end(event) {
    if (event.pointerId !== press?.start.pointerId) return;
    if (!press.moved && event.type === "pointerup") {
      const kind = event.button === 2 ? "heavy" : "light";
      game.balls.throw(kind, camera.position, press.hit?.point ?? spotUnder(event));
    }
    if (press.hit) game.grip.release();
    press = null;
    controls.enabled = true;
    canvas.style.cursor = "";
  }
  canvas.addEventListener("pointerup", end);
  canvas.addEventListener("pointercancel", end);
  canvas.addEventListener("contextmenu", (event) => event.preventDefault());
}
