/* The helping force. It moves the character as one rigid whole, so every bend is left to the joints. */
#include "character.h"

/* Of its spring, in rad/s: with the least assist, and when pinned. */
#define LEAST_FREQUENCY 6.f
#define FREQUENCY 45.f
#define LEVER 1.7f   /* Its largest torque over its largest force, over the spread of the mass: a metre for an adult. */
#define DAMPING 1.5f /* Times the frequency. */
/* Errors that it lets be, as the ground would only push back: m, m/s, radians and rad/s. */
#define GAP_PLAY 0.012f
#define SPEED_PLAY 0.1f
#define TILT_PLAY 0.015f
#define SPIN_PLAY 0.2f
#define MAX_GAP 0.15f      /* Metres. From further off it pulls no harder. */
#define OWN_INERTIA 0.005f /* Of the bodies about their own centres, in square metres. */

static void place_centres(const model *model, const pose *own, place origin, vec3 centres[BODIES]) {
    frame frames[BODIES];
    dm_place_frames(model, own->turns, frames);
    for (int at = 0; at < BODIES; at++)
        centres[at] = add(from_to(origin, own->position), mass_centre(&model->bodies[at], &frames[at]));
}

void dm_aim_help(dm_character *character, const pose window[WINDOW], float assist) {
    help *own = &character->state.help;
    own->assist = assist;
    if (!(assist > 0)) return;
    own->origin = window->position;
    place_centres(&character->bundle->model, window, own->origin, own->centres);
    place_centres(&character->bundle->model, window + 1, own->origin, own->velocities);
    for (int at = 0; at < BODIES; at++)
        own->velocities[at] = scale(subtract(own->velocities[at], own->centres[at]), ACTION_RATE);
}

static vec3 beyond(vec3 error, float play) { return subtract(error, no_longer_than(error, play)); }

void dm_add_help(dm_character *character) {
    const help *wanted = &character->state.help;
    const dm_bundle *bundle = character->bundle;
    if (!(wanted->assist > 0)) return;
    vec3 centres[BODIES], middle = ZERO, gap = ZERO, lag = ZERO, tilt = ZERO, spin = ZERO;
    for (int at = 0; at < BODIES; at++) {
        centres[at] = mass_centre(&bundle->bodies[at], &character->frames[at]);
        middle = add_scaled(middle, centres[at], bundle->bodies[at].mass / bundle->mass);
    }
    vec3 origin = from_to(character->state.tree.pose.position, wanted->origin);
    mat3 spread = diagonal(all_three(OWN_INERTIA));
    for (int at = 0; at < BODIES; at++) {
        float share = bundle->bodies[at].mass / bundle->mass;
        vec3 lever = subtract(centres[at], middle);
        vec3 goal =
            add_scaled(add(origin, wanted->centres[at]), wanted->velocities[at], (float)character->state.tick * TICK);
        vec3 off = scale(subtract(goal, centres[at]), share);
        vec3 slow = scale(subtract(wanted->velocities[at], velocity_at(&character->frames[at], centres[at])), share);
        gap = add(gap, off);
        lag = add(lag, slow);
        tilt = add(tilt, cross(lever, off));
        spin = add(spin, cross(lever, slow));
        spread = minus(spread, cross_times(lever, cross_times(lever, diagonal(all_three(share)))));
    }
    /* The spring is stiff enough to keep small errors small, and its limit lets a hard hit through: half the weight
     * at an assist of 0.5. When pinned it has no limit, bears all the weight and lets nothing be. */
    float assist = wanted->assist, borne = firmness(assist) * firmness(assist), play = 1 - borne;
    float frequency = mix(LEAST_FREQUENCY, FREQUENCY, assist * assist), spring = frequency * frequency,
          damper = DAMPING * frequency;
    float limit = GRAVITY * assist * assist / most(1 - assist, 1e-6f);
    mat3 ease = invert(spread);
    vec3 linear = scale(no_longer_than(beyond(gap, play * GAP_PLAY), MAX_GAP), spring);
    linear = add_scaled(no_longer_than(add_scaled(linear, beyond(lag, play * SPEED_PLAY), damper), limit), UP,
                        borne * GRAVITY);
    vec3 angular = scale(beyond(apply(&ease, tilt), play * TILT_PLAY), spring);
    angular = add_scaled(angular, beyond(apply(&ease, spin), play * SPIN_PLAY), damper);
    angular = apply(
        &ease, no_longer_than(apply(&spread, angular), limit * LEVER * sqrtf(spread.x.x + spread.y.y + spread.z.z)));
    for (int at = 0; at < BODIES; at++) {
        vec3 force = scale(add(linear, cross(angular, subtract(centres[at], middle))), bundle->bodies[at].mass);
        wrench *push = &character->pushes[at];
        *push = (wrench){add(push->torque, cross(subtract(centres[at], character->frames[at].position), force)),
                         add(push->force, force)};
    }
}
