/** The renderer, the sky, the light, the floor and the camera that follows the character. */
import {
  CanvasTexture,
  CircleGeometry,
  DirectionalLight,
  EquirectangularReflectionMapping,
  Fog,
  MathUtils,
  Mesh,
  MeshLambertMaterial,
  NeutralToneMapping,
  PerspectiveCamera,
  RepeatWrapping,
  RingGeometry,
  Scene,
  SRGBColorSpace,
  Vector3,
  WebGLRenderer,
} from "three";
import { OrbitControls } from "three/addons/controls/OrbitControls.js";
import { ARENA_RADIUS } from "./walker.js";

const [ZENITH, HORIZON, FLOOR, LINES] = ["#74aef0", "#fbf1e4", "#fdecd6", "#e9d6bd"];
const SUN = new Vector3(-4.5, 7, 4.5); // From the character.
const [SHADOW_REACH, SHADOW_PIXELS] = [7, 2048];
const [FLOOR_RADIUS, TILE] = [80, 1];
const VIEW = new Vector3(0.3, 0.2, 1); // From the character to the camera, at first.
const FIELD_OF_VIEW = 36; // Degrees from top to bottom, on a wide screen.

/**
 * @param {number} width
 * @param {number} height
 * @param {(context: CanvasRenderingContext2D) => void} draw
 */
function painted(width, height, draw) {
  const canvas = Object.assign(document.createElement("canvas"), { width, height });
  draw(/** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d")));
  const texture = new CanvasTexture(canvas);
  texture.colorSpace = SRGBColorSpace;
  return texture;
}

function sky() {
  const texture = painted(256, 128, (context) => {
    const gradient = context.createLinearGradient(0, 0, 0, 128);
    gradient.addColorStop(0.15, "#eef1f8");
    gradient.addColorStop(0.36, ZENITH);
    gradient.addColorStop(0.45, "#b9d8f5");
    gradient.addColorStop(0.495, HORIZON);
    gradient.addColorStop(0.56, HORIZON);
    gradient.addColorStop(0.7, "#b9ab9b");
    context.fillStyle = gradient;
    context.fillRect(0, 0, 256, 128);
  });
  texture.mapping = EquirectangularReflectionMapping;
  return texture;
}

function floor() {
  const map = painted(128, 128, (context) => {
    context.fillStyle = LINES;
    context.fillRect(0, 0, 128, 128);
    context.fillStyle = FLOOR;
    context.fillRect(1, 1, 126, 126);
  });
  map.wrapS = map.wrapT = RepeatWrapping;
  map.repeat.setScalar((2 * FLOOR_RADIUS) / TILE);
  map.anisotropy = 8;
  const mesh = new Mesh(new CircleGeometry(FLOOR_RADIUS, 32), new MeshLambertMaterial({ map }));
  const edge = new Mesh(
    new RingGeometry(ARENA_RADIUS, ARENA_RADIUS + 0.15, 128).translate(0, 0, 0.005),
    new MeshLambertMaterial({ color: "#2f9d9b" }),
  );
  mesh.receiveShadow = edge.receiveShadow = true;
  return mesh.add(edge).rotateX(-Math.PI / 2);
}

export class Stage {
  scene = new Scene();
  camera = new PerspectiveCamera(FIELD_OF_VIEW, 1, 0.1, 2 * FLOOR_RADIUS);
  #sun = new DirectionalLight("#fff1dc", 2.6);
  #height;
  #covered = { right: 0, bottom: 0 };

  /**
   * @param {HTMLCanvasElement} canvas
   * @param {number} height The character's.
   */
  constructor(canvas, height) {
    this.#height = height;
    this.renderer = new WebGLRenderer({ canvas, antialias: true });
    this.renderer.toneMapping = NeutralToneMapping;
    this.renderer.shadowMap.enabled = true;

    this.scene.background = this.scene.environment = sky();
    this.scene.environmentIntensity = 0.75;
    this.scene.fog = new Fog(HORIZON, 12, 45);
    const { shadow } = this.#sun;
    this.#sun.castShadow = true;
    shadow.mapSize.setScalar(SHADOW_PIXELS);
    shadow.camera.left = shadow.camera.bottom = -SHADOW_REACH;
    shadow.camera.right = shadow.camera.top = SHADOW_REACH;
    shadow.camera.far = 25;
    shadow.radius = 3;
    shadow.normalBias = 0.025;
    this.scene.add(this.#sun, this.#sun.target, floor());

    this.controls = new OrbitControls(this.camera, canvas);
    this.controls.enablePan = false;
    this.controls.minDistance = 1.2 * height;
    this.controls.maxDistance = 9 * height;
    this.controls.maxPolarAngle = 0.48 * Math.PI;
    this.reset();
    this.#resize();
    addEventListener("resize", () => this.#resize());
  }

  #resize() {
    const { clientWidth, clientHeight } = this.renderer.domElement;
    this.renderer.setDrawingBufferSize(clientWidth, clientHeight, Math.min(devicePixelRatio, 2));
    this.#frame();
  }

  #frame() {
    const { clientWidth, clientHeight } = this.renderer.domElement;
    if (!clientWidth || !clientHeight) return;
    this.camera.aspect = clientWidth / clientHeight;
    // An upright phone needs a wider view, or it would show the character alone.
    this.camera.fov = FIELD_OF_VIEW / MathUtils.clamp(this.camera.aspect, 0.4, 1) ** 0.6;
    const { right, bottom } = this.#covered;
    const size = /** @type {const} */ ([clientWidth, clientHeight]);
    this.camera.zoom = 1 - (0.7 * bottom) / clientHeight;
    this.camera.setViewOffset(...size, right / 2, bottom / 2, ...size);
  }

  /**
   * Keeps the character in the middle of what the page leaves free.
   * @param {{right: number, bottom: number}} covered In pixels from each edge.
   */
  cover(covered) {
    this.#covered = covered;
    this.#frame();
  }

  reset() {
    this.controls.target.set(0, 0.52 * this.#height, 0);
    this.camera.position.copy(VIEW).setLength(3.2 * this.#height);
    this.camera.position.add(this.controls.target);
    this.controls.update();
  }

  /** The angle from +Z towards +X in which the camera looks. */
  get heading() {
    return this.controls.getAzimuthalAngle() + Math.PI;
  }

  /** The level unit vector to the camera's right. */
  get right() {
    return new Vector3(-Math.cos(this.heading), 0, Math.sin(this.heading));
  }

  /**
   * Moves the camera and the shadows after a spot on the ground.
   * @param {Vector3} spot
   * @param {number} seconds
   */
  follow(spot, seconds) {
    const { target } = this.controls;
    const move = spot.clone().sub(target);
    move.y += 0.52 * this.#height;
    move.multiplyScalar(1 - Math.exp(-5 * seconds));
    target.add(move);
    this.camera.position.add(move);
    this.controls.update();

    // The light moves by whole texels of its shadow map, or edges would crawl.
    const { quaternion } = this.#sun.shadow.camera;
    const texel = (2 * SHADOW_REACH) / SHADOW_PIXELS;
    const aim = this.#sun.target.position.copy(target);
    aim.applyQuaternion(quaternion.clone().invert()).divideScalar(texel).round();
    aim.multiplyScalar(texel).applyQuaternion(quaternion);
    this.#sun.position.addVectors(aim, SUN);
  }

  render() {
    this.renderer.render(this.scene, this.camera);
  }
}
