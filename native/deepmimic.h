/* deepmimic: a physical character that follows your animation, keeps its balance and gets up.
 *
 * A *bundle* holds a rig's body and the policy that drives it. `deepmimic export hero.glb --format
 * bundle` writes one. A *world* holds your level, loose objects and characters. Each frame:
 *
 *     dm_character_animate(hero, animated_bones, floor_height);
 *     dm_world_step(world, seconds);
 *     dm_character_bones(hero, simulated_bones);
 *
 * Units and axes. Metres, kilograms, seconds and radians, in right-handed world axes with Y up. A
 * *transform* is 7 floats: a position x, y, z and then a quaternion x, y, z, w, as in glTF.
 *
 * Errors. A function that returns `dm_error` changes nothing unless it returns DM_OK. Numbers that
 * are not finite, or beyond the limits below, are refused. Pointers must be valid and arrays as long
 * as stated; only the `destroy` functions take NULL.
 *
 * Memory and threads. Only the three `create` functions allocate, and there is no global state. Any
 * number of threads may share a bundle. A world and its characters belong to one thread at a time.
 *
 * Determinism. One build gives the same bits for the same calls, also after `dm_world_restore`.
 */
#ifndef DEEPMIMIC_H
#define DEEPMIMIC_H

#include <stddef.h>

#ifndef DM_API /* Define it to export the functions from a shared library. */
#define DM_API
#endif

#ifdef __cplusplus
extern "C" {
#endif

#define DM_TRANSFORM_FLOATS 7
#define DM_SHAPE_FLOATS 12

#define DM_MAX_BONES 1024       /* Of a rig. */
#define DM_MAX_CHARACTERS 256   /* In one world. */
#define DM_MAX_BOXES 4096       /* Of a level. */
#define DM_MAX_OBJECTS 256      /* Loose boxes and balls. */
#define DM_MAX_HEIGHTS 16777216 /* Points of a height field. */
#define DM_MAX_DISTANCE 10000.f /* From the origin along each axis, and of any size. */
#define DM_MAX_SPEED 100.f      /* Along each axis, in m/s and rad/s. */
#define DM_MAX_STEP 0.25f       /* Seconds in one `dm_world_step`. */
#define DM_MAX_DELAY 0.3f       /* See `dm_character_set_delay`. */

typedef struct dm_bundle dm_bundle;
typedef struct dm_world dm_world;
typedef struct dm_character dm_character;

typedef enum dm_error {
    DM_OK = 0,
    DM_ERROR_MEMORY = -1,      /* `malloc` failed. */
    DM_ERROR_DAMAGED = -2,     /* The bytes are not a whole bundle or snapshot. */
    DM_ERROR_UNSUPPORTED = -3, /* The bundle is of another version, or was not made from a rig. */
    DM_ERROR_NOT_FINITE = -4,  /* A number is NaN or infinite. */
    DM_ERROR_RANGE = -5,       /* A number or an index is out of range, or a quaternion is zero. */
    DM_ERROR_FULL = -6,        /* The world or the buffer has no room. */
    DM_ERROR_MISMATCH = -7     /* The snapshot is of a world with other characters or capacities. */
} dm_error;

/* A sentence in English, which is never freed. */
DM_API const char *dm_error_text(dm_error error);

/* ---- Bundles ---------------------------------------------------------------------------------- */

/* Reads a bundle file's bytes, which you may free afterwards. Destroy a bundle after its characters. */
DM_API dm_error dm_bundle_create(const void *bytes, size_t size, dm_bundle **bundle);
DM_API void dm_bundle_destroy(dm_bundle *bundle);

/* *Bones* are the joints of your rig, with parents before their children. An array of bones has one
 * transform for each, in this order and in world space, with each bone's axes as in the rig's file.
 * Names are UTF-8 and may repeat; `find` gives the first. With no such bone you get NULL or -1, and
 * -1 is also the parent of a topmost bone. */
DM_API int dm_bundle_bone_count(const dm_bundle *bundle);
DM_API const char *dm_bundle_bone_name(const dm_bundle *bundle, int bone);
DM_API int dm_bundle_bone_parent(const dm_bundle *bundle, int bone);
DM_API int dm_bundle_find_bone(const dm_bundle *bundle, const char *name);

/* Metres for each unit of the rig's file. Show your model at this scale, so that it fits its body. */
DM_API float dm_bundle_scale(const dm_bundle *bundle);
/* The unit vector along which the rig faces at rest, in its file's axes. */
DM_API void dm_bundle_forward(const dm_bundle *bundle, float forward[3]);
/* Writes an array of bones: the rig at rest and at that scale, standing over the origin at height 0. */
DM_API void dm_bundle_rest_bones(const dm_bundle *bundle, float *bones);

/* *Bodies* are the rigid parts that are simulated, such as "chest", "right_knee" (the shin) and
 * "left_ankle" (the foot). Body 0 is the pelvis. */
DM_API int dm_bundle_body_count(const dm_bundle *bundle);
DM_API const char *dm_bundle_body_name(const dm_bundle *bundle, int body);
DM_API int dm_bundle_find_body(const dm_bundle *bundle, const char *name);
DM_API int dm_bundle_shape_count(const dm_bundle *bundle);
DM_API float dm_bundle_mass(const dm_bundle *bundle);

/* ---- Worlds ----------------------------------------------------------------------------------- */

/* The arguments are capacities, and may be 0. A new world has a level floor at height 0, and nothing
 * else. Destroying it destroys its characters too. */
DM_API dm_error dm_world_create(int characters, int boxes, int objects, int heights, dm_world **world);
DM_API void dm_world_destroy(dm_world *world);

/* Moves everything on by 0 to DM_MAX_STEP seconds. Call it at any rate: inside, physics runs 240 times
 * a second and the policy 30 times, and what you read back is interpolated. */
DM_API dm_error dm_world_step(dm_world *world, float seconds);

/* A snapshot has all that moves: the clock, the objects, and the characters with their settings. It
 * leaves out the level. It fits any world of the same build that has the same capacities, and
 * characters of the same bundles, created in the same order. */
DM_API size_t dm_world_snapshot_size(const dm_world *world);
DM_API dm_error dm_world_save(const dm_world *world, void *snapshot, size_t size);
DM_API dm_error dm_world_restore(dm_world *world, const void *snapshot, size_t size);

/* ---- The level, which you may change between any two steps ------------------------------------- */

/* The endless floor under everything else. To have none, put it far down. */
DM_API dm_error dm_world_set_floor(dm_world *world, float height);

/* Puts a fixed box in a slot, from 0 to the capacity less one, in place of what was there. The
 * transform is of its centre. Tilt one for a ramp. */
DM_API dm_error dm_world_set_box(dm_world *world, int slot, const float transform[7], const float half_extents[3]);
DM_API dm_error dm_world_remove_box(dm_world *world, int slot);

/* Copies a height field. `heights[row * columns + column]` is the ground's height at
 * (x + column * spacing, z + row * spacing). It needs 2 by 2 points or more; 0 by 0 removes it. */
DM_API dm_error dm_world_set_heights(dm_world *world, const float *heights, int columns, int rows, float x, float z,
                                     float spacing);

/* The height of the level at (x, z). Boxes whose tops are above y there are passed over. */
DM_API float dm_world_ground_height(const dm_world *world, float x, float y, float z);

/* ---- Loose objects, which push and are pushed -------------------------------------------------- */

/* Each puts an object at rest in a slot, in place of what was there. Masses are from 0.01 to 10,000 kg,
 * and radii and half extents from 0.01 to 10 m. An object that lies still costs next to nothing. */
DM_API dm_error dm_object_set_ball(dm_world *world, int slot, const float position[3], float radius, float mass);
DM_API dm_error dm_object_set_box(dm_world *world, int slot, const float transform[7], const float half_extents[3],
                                  float mass);
DM_API dm_error dm_object_remove(dm_world *world, int slot);

/* A velocity is linear and then angular, in world axes. An empty slot gives DM_ERROR_RANGE. */
DM_API dm_error dm_object_set_velocity(dm_world *world, int slot, const float velocity[6]);
DM_API dm_error dm_object_velocity(const dm_world *world, int slot, float velocity[6]);
DM_API dm_error dm_object_transform(const dm_world *world, int slot, float transform[7]);

/* ---- Characters -------------------------------------------------------------------------------- */

/* It starts at rest in the pose of `bones`; see `dm_character_animate`. The characters of a world
 * collide with each other. */
DM_API dm_error dm_character_create(dm_world *world, const dm_bundle *bundle, const float *bones, float floor,
                                    dm_character **character);
DM_API void dm_character_destroy(dm_character *character);

/* Gives the pose that your animation has at the end of the coming step. It holds until you give another.
 *
 * The bones are in world space, so they include your moving and turning of the model: a take may walk on
 * the spot while you carry it along. `floor` is the height of the ground on which that pose stands,
 * which is usually your model's own Y. The character finds its own footing on the level. */
DM_API dm_error dm_character_animate(dm_character *character, const float *bones, float floor);

/* Writes the simulated pose, as an array of bones. Those that no body drives, such as fingers, keep
 * their animation on their parents, and hold still while it is down. The spine's bones share its bend. */
DM_API void dm_character_bones(const dm_character *character, float *bones);

/* The character follows your animation this many seconds late, from 0 to DM_MAX_DELAY and at first 0.1. The policy
 * looks 0.3 s ahead, and what the delay does not cover is extrapolated. So a shorter delay answers sooner and balances
 * less well. If you know your animation's future, give it that much early and nothing lags. */
DM_API dm_error dm_character_set_delay(dm_character *character, float seconds);
DM_API float dm_character_delay(const dm_character *character);

/* A character that is pushed off its animation makes its way back. To let the animation come to it
 * instead, call this between steps with a `share` from 0 to 1 of the gap. You get a move along X and Z
 * and a turn about +Y. Apply them to your model before you next animate: turn it about the vertical
 * through `pivot` (X and Z, such as its own position), and then move it. The character does not take
 * that for motion. A share of 1 suits one that has fallen. A gap of a hand's width is let be. */
DM_API dm_error dm_character_catch_up(dm_character *character, float share, const float pivot[2],
                                      float move_and_turn[3]);

/* Puts it at rest in that pose, on its feet again, and forgets the animation so far. */
DM_API dm_error dm_character_teleport(dm_character *character, const float *bones, float floor);

typedef enum dm_limb {
    DM_LIMB_TRUNK,
    DM_LIMB_HEAD,
    DM_LIMB_RIGHT_ARM,
    DM_LIMB_LEFT_ARM,
    DM_LIMB_RIGHT_LEG,
    DM_LIMB_LEFT_LEG,
    DM_LIMB_COUNT
} dm_limb;

/* From 0, where the limb hangs, to the default of 1. With a leg or the trunk under 0.25, it stays down. */
DM_API dm_error dm_character_set_strength(dm_character *character, dm_limb limb, float strength);

/* From the default of 0, where it balances by its own joints alone, to 1, where it is pinned to the
 * animation and cannot fall. In between, a limited outside force helps it, and from 0.5 on its joints
 * keep ever closer to the animation. */
DM_API dm_error dm_character_set_assist(dm_character *character, float assist);

/* While `limp` is not 0 it is a ragdoll. Afterwards it gets up. */
DM_API void dm_character_set_limp(dm_character *character, int limp);

/* While `asleep` is not 0 it costs next to nothing, nothing touches it, and its bones are those of the animation.
 * It wakes in the animation's pose and with its speed. One that has fallen lies as it is instead. */
DM_API void dm_character_set_asleep(dm_character *character, int asleep);

typedef enum dm_activity {
    DM_FOLLOWING, /* It performs your animation. */
    DM_DOWN,      /* It is limp, or has lost its balance. Unless limp, it gets up once it lies still. */
    DM_GETTING_UP /* It performs one of the bundle's get-ups, with what assist that needs. */
} dm_activity;

DM_API dm_activity dm_character_activity(const dm_character *character);
/* 1 from a fall until it stands again, and otherwise 0. */
DM_API int dm_character_fallen(const dm_character *character);

#define DM_NEAREST_BODY (-1) /* In place of a body: the one nearest to the point. */

/* Strikes a body at a point with an impulse, in N s and up to 10,000 along each axis. */
DM_API dm_error dm_character_hit(dm_character *character, int body, const float point[3], const float impulse[3]);

/* `grab` takes hold of a body at a point, in place of any earlier hold. Until `release`, that spot is
 * pulled to the latest target of `drag` with at most `force` newtons, up to 100,000. */
DM_API dm_error dm_character_grab(dm_character *character, int body, const float point[3], float force);
DM_API dm_error dm_character_drag(dm_character *character, const float target[3]);
DM_API void dm_character_release(dm_character *character);

/* The first body that a ray meets, with the point in `hit`. With none, or a bad ray, you get -1. */
DM_API int dm_character_raycast(const dm_character *character, const float origin[3], const float direction[3],
                                float hit[3]);

/* A body's transform, at its centre of mass. */
DM_API dm_error dm_character_body(const dm_character *character, int body, float transform[7]);

/* Writes DM_SHAPE_FLOATS for each of the bundle's shapes, to draw them: a transform, three half extents,
 * a radius and the body. A box has no radius, a sphere no extents, and a capsule only that along Y. */
DM_API void dm_character_shapes(const dm_character *character, float *shapes);

#ifdef __cplusplus
}
#endif
#endif
