/** Tests of deepmimic.js as a game uses it. The site's first take stands, and the rig faces +Z. */
import assert from "node:assert/strict";
import { test } from "node:test";
import { World } from "site/deepmimic.js";
import { AnimationMixer, BoxGeometry, Group, Mesh, Ray, SphereGeometry, Vector3 } from "three";
import { description, load, loadModel, read } from "./loading.js";

const placeOf = (object) => object.getWorldPosition(new Vector3());
const near = (found, wanted, tolerance) =>
  assert.ok(Math.abs(found - wanted) <= tolerance, `${found} is not ${wanted} ± ${tolerance}`);

async function game(parent = new Group()) {
  const { world, bundle, gltf } = await load();
  parent.add(gltf.scene);
  const mixer = new AnimationMixer(gltf.scene);
  mixer.clipAction(gltf.animations[0]).play();
  mixer.update(0);
  const hero = world.addCharacter(gltf.scene, bundle);
  const run = (seconds) => {
    for (let frame = 0; frame < 60 * seconds; frame++) {
      mixer.update(1 / 60);
      world.step(1 / 60);
    }
  };
  return { world, bundle, hero, run, pelvis: hero.bones[description.bones.pelvis] };
}

test("the skeleton shows the simulation, and its properties keep the animation", async () => {
  const { world, hero, run, pelvis } = await game();
  run(0.5);
  const [standing, local] = [placeOf(pelvis).y, pelvis.position.clone()];
  hero.setLimp(true);
  run(2);
  assert.equal(hero.activity, "down");
  assert.ok(placeOf(pelvis).y < 0.5 * standing);
  near(pelvis.position.distanceTo(local), 0, 0.03);
  world.remove(hero);
  near(placeOf(pelvis).y, standing, 0.05);
  assert.throws(() => hero.fallen, /has been removed/);
  run(0.1);
});

test("a model may hang under a parent that is moved and turned", async () => {
  const parent = new Group();
  parent.position.set(5, 0, -3);
  parent.rotation.y = 2;
  const { bundle, hero, run, pelvis } = await game(parent);
  run(1);
  near(placeOf(pelvis).setY(0).distanceTo(parent.position), 0, 0.15);
  hero.hit(hero.bodyPose("chest").position, { x: 4 * bundle.mass, y: 0, z: 0 });
  run(2);
  assert.ok(placeOf(pelvis).x > 5.7);
  near(placeOf(pelvis).distanceTo(hero.bodyPose().position), 0, 0.2);
  near(placeOf(hero.model).distanceTo(placeOf(pelvis).setY(0)), 0, 0.3);
});

test("with no catching up the model stays, and a teleport brings the character to it", async () => {
  const { bundle, hero, run, pelvis } = await game();
  hero.catchUp = 0;
  hero.hit(hero.bodyPose().position, { x: 4 * bundle.mass, y: 0, z: 0 }, "chest");
  run(1);
  assert.equal(hero.model.position.length(), 0);
  hero.model.position.z = 20;
  hero.teleport();
  run(0.2);
  near(placeOf(pelvis).z, 20, 0.1);
  assert.equal(hero.activity, "following");
});

test("a restored world does the same again", async () => {
  const { world, bundle, hero } = await game();
  hero.catchUp = 0;
  hero.hit(hero.bodyPose("chest").position, { x: bundle.mass, y: 0, z: 0 });
  const [snapshot, before] = [world.save(), hero.bodyPose("chest")];
  const onwards = () => {
    for (let frame = 0; frame < 20; frame++) world.step(1 / 60);
    return hero.bodyPose("chest");
  };
  const first = onwards();
  assert.notDeepEqual(first, before);
  world.restore(snapshot);
  assert.deepEqual(onwards(), first);
});

test("meshes are boxes, crates and balls at their own size and place", async () => {
  const { world, run } = await game();
  const table = new Mesh(new BoxGeometry(1, 1, 1).translate(0, 0.5, 0));
  table.position.x = 4;
  table.scale.set(3, 0.8, 3);
  world.addBox(table);
  const [ball, crate] = [new SphereGeometry(0.2), new BoxGeometry(0.6, 0.6, 0.6)].map(
    (geometry) => new Mesh(geometry),
  );
  ball.position.set(3.5, 1.2, 0);
  crate.position.set(4.7, 1.2, 0);
  world.addBall(ball, 1);
  world.addCrate(crate, 1);
  run(2);
  near(ball.position.y, 1, 0.02);
  near(crate.position.y, 1.1, 0.02);
  world.setVelocity(ball, { x: 0, y: 4, z: 0 });
  run(0.4);
  near(ball.position.y, 1 + 4 * 0.4 - 4.9 * 0.4 ** 2, 0.08);
  world.remove(table);
  near(world.groundHeight({ x: 4, y: 9, z: 0 }), 0, 0);
  world.setHeights([0, 1, 2, 0, 1, 2], { columns: 3, x: 10, z: 0, spacing: 2 });
  near(world.groundHeight({ x: 13, y: 9, z: 1 }), 1.5, 1e-5);
  world.setHeights([], { columns: 3, x: 10, z: 0, spacing: 2 });
  world.setFloor(-2);
  near(world.groundHeight({ x: 13, y: 9, z: 1 }), -2, 0);
});

test("a ray meets the body in its way", async () => {
  const { hero } = await game();
  const { position } = hero.bodyPose("chest");
  const origin = position.clone().setZ(3);
  const { body, point } = hero.raycast(new Ray(origin, new Vector3(0, 0, -1)));
  assert.equal(body, "chest");
  assert.ok(point.z > position.z && point.z < position.z + 0.3);
  assert.equal(hero.raycast(new Ray(origin, new Vector3(0, 0, 1))), null);
});

test("a sleeping character shows its animation", async () => {
  const { bundle, hero, run, pelvis } = await game();
  hero.delay = 0.1;
  hero.setAsleep(true);
  hero.hit(hero.bodyPose().position, { x: 4 * bundle.mass, y: 0, z: 0 });
  run(0.5);
  const animated = pelvis.parent.localToWorld(pelvis.position.clone());
  run(hero.delay - 1e-6);
  near(placeOf(pelvis).distanceTo(animated), 0, 1e-3);
});

test("mistakes throw, and the world goes on", async () => {
  const { world, bundle, hero, run } = await game();
  const point = new Vector3();
  await assert.rejects(
    world.loadBundle(read("character.bundle").subarray(0, 999)),
    /bundle_create/,
  );
  assert.throws(() => world.addCharacter(new Group(), bundle), /has no bone/);
  assert.throws(() => hero.hit(point, { x: Number.NaN, y: 0, z: 0 }), /character_hit/);
  assert.throws(() => hero.hit(point, point, "tail"), /no body "tail".*chest/);
  assert.throws(() => hero.setStrength(1, "tail"), /set_strength/);
  assert.throws(() => hero.setAssist(2), /set_assist/);
  assert.throws(() => world.step(), /world_step/);
  assert.throws(() => world.setVelocity(new Mesh(), point), /set_velocity/);
  assert.throws(() => world.setHeights([0, 0, 0], { columns: 2, x: 0, z: 0, spacing: 1 }), /rows/);
  const other = await World.create({ wasm: read("deepmimic.wasm"), boxes: 0 });
  const { scene } = await loadModel();
  assert.throws(() => other.addCharacter(scene, bundle), /another world/);
  assert.throws(() => other.addBox(new Mesh(new BoxGeometry())), /more `boxes`/);
  run(0.5);
  assert.equal(hero.activity, "following");
});
