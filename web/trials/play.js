/**
 * Puts an exported character through trials, with the page's own code and no rendering.
 * The argument is JSON: {rate, assist, takes, sides}. The results are printed as JSON.
 */
import { Balls } from "site/page/balls.js";
import { createHero } from "site/page/hero.js";
import { Level } from "site/page/level.js";
import { Twin } from "site/page/twin.js";
import { Group, Vector3 } from "three";
import { description, load } from "./loading.js";

const { rate, assist, takes: names = description.takes, sides = 8 } = JSON.parse(process.argv[2]);
const { world, bundle, gltf } = await load();
const { model, character, walker, takes, height, usualAssist } = createHero(
  world,
  gltf,
  bundle,
  description,
);
const balls = new Balls(world, new Group(), bundle.mass);
const twin = new Twin(model);
const plainBones = character.bones.map(({ name }) => twin.model.getObjectByName(name));
walker.assist = assist ?? usualAssist;

/** Calls `watch` after each frame, until that returns true. Gives the seconds that have passed. */
function run(seconds, steering = null, watch = () => false) {
  let frames = 0;
  while (frames++ < seconds * rate) {
    walker.update(1 / rate, steering);
    world.step(1 / rate);
    if (watch() === true) break;
  }
  return frames / rate;
}

function begin(helpsRunning = false) {
  walker.helpsRunning = helpsRunning;
  balls.clear();
  walker.reset();
  run(1);
}

/** Each bone's place from the pelvis. */
function poseOf(bones) {
  const places = bones.map((bone) => new Vector3().setFromMatrixPosition(bone.matrixWorld));
  const pelvis = places[description.bones.pelvis].clone();
  return places.map((place) => place.sub(pelvis));
}

/** Fades from standing to a take and back. The error is a share of the character's height. */
function playTake(name) {
  begin();
  const take = takes.get(description.takes.indexOf(name));
  const lag = Math.round(character.delay * rate);
  const [plain, errors] = [[], []];
  let fell = false;
  const watch = () => {
    twin.update(model.position);
    twin.model.updateMatrixWorld();
    plain.push(poseOf(plainBones));
    const wanted = plain.at(-1 - lag);
    const gaps = wanted && poseOf(character.bones).map((at, bone) => at.distanceTo(wanted[bone]));
    if (gaps) errors.push(gaps.reduce((sum, gap) => sum + gap) / gaps.length / height);
    fell ||= character.fallen;
  };
  walker.choose(take);
  run(take.loops ? Math.max(take.clip.duration, 2) : take.clip.duration, null, watch);
  walker.choose(takes.get(description.gaits.idle));
  run(1, null, watch);
  return { name, fell, error: errors.reduce((sum, error) => sum + error) / errors.length };
}

/** Walks, turns, runs, turns and stops. Speeds are the pelvis's own, over each leg's last second. */
function steer(helpsRunning) {
  begin(helpsRunning);
  const legs = [
    [0, false],
    [1.5, false],
    [1.5, true],
    [-1, true],
  ];
  let fell = false;
  const watch = () => {
    fell ||= character.fallen;
  };
  model.position.set(-10, 0, -5);
  character.teleport();
  const speeds = legs.map(([heading, runs]) => {
    run(1.5, { heading, runs }, watch);
    const from = character.bodyPose().position;
    run(1, { heading, runs }, watch);
    return character.bodyPose().position.sub(from).setY(0).length();
  });
  run(2, null, watch);
  return { fell, walk: speeds[0], run: speeds[2] };
}

/** Throws at the chest. The stagger is the furthest that the chest then gets from where it was. */
function throwBall(kind, angle) {
  begin();
  const chest = character.bodyPose("chest").position;
  const from = new Vector3(5 * Math.sin(angle), 0.2, 5 * Math.cos(angle)).add(chest);
  balls.throw(kind, from, chest);
  let stagger = 0;
  run(3, null, () => {
    stagger = Math.max(stagger, character.bodyPose("chest").position.distanceTo(chest));
    return character.fallen;
  });
  const fell = character.fallen;
  const down = fell ? run(20, null, () => !character.fallen) : 0;
  run(2);
  const stands = !character.fallen && character.bodyPose("chest").position.y > 0.85 * chest.y;
  return { stagger, fell, down, stands };
}

/** Up the steps and down the ramp, or the other way. */
function cross(way) {
  begin();
  model.position.set(way > 0 ? -5.5 : 4, 0, -3.6);
  model.rotation.set(0, (way * Math.PI) / 2, 0);
  character.teleport();
  const start = character.bodyPose().position.y;
  let rise = 0;
  run(40, { heading: (way * Math.PI) / 2, runs: false }, () => {
    rise = Math.max(rise, character.bodyPose().position.y - start);
    return character.fallen || way * (model.position.x + 0.75) > 4.75;
  });
  return { fell: character.fallen, rise, x: model.position.x };
}

const angles = Array.from({ length: sides }, (_, side) => (2 * Math.PI * side) / sides);
const results = {
  assist: walker.assist,
  speeds: Object.fromEntries(
    Object.entries(description.gaits).map(([gait, take]) => [gait, takes.get(take).speed]),
  ),
  takes: names.map(playTake),
  steering: steer(true),
  unhelpedSteering: steer(false),
  light: angles.map((angle) => throwBall("light", angle)),
  heavy: angles.map((angle) => throwBall("heavy", angle)),
};
new Level(world, new Group(), bundle.mass, takes.legs);
console.log(JSON.stringify({ ...results, level: [cross(1), cross(-1)] }));
