/* Setting the motors for one action. */
#include "character.h"

#define LIMP_DAMPING 0.02f /* The least share of its damping that a joint keeps. */
#define BRACING 10.f       /* A brace at full effort, over its joint's stiffness. */
#define POISING 0.3f, 0.7f /* Between these assists, each joint takes on its `manner`. */
/* A slack joint's brace over its stiffness, once it is the second number of radians out of its range. */
#define RANGE_BRACING 0.5f
#define RANGE_GIVE 0.4f
/* Between the first two efforts, friction falls to the last share, as a keyed foot may have to slide. */
#define SLIDING 0.2f, 0.6f
#define SLIDING_FRICTION 0.15f

static target target_at(const body *constants, quat turn) { return (target){turn, hinge_angle(constants, turn)}; }

/* Stable PD hides a cut in the gains until they are small, so they fall by the square. */
static motor weakened(const dm_bundle *bundle, int at, float strength, target goal) {
    const body *constants = &bundle->bodies[at];
    float share = most(strength * strength, bundle->manners[at].tone);
    return (motor){
        .target = goal,
        .stiffness = constants->stiffness * share,
        .damping = constants->damping * most(share, LIMP_DAMPING),
        .max_torque = constants->max_torque,
    };
}

/* A joint's range as rotation vectors: for the chest, the head, and the right leg's and arm's joints. */
static const bounds RANGES[LEFT_LEG] = {
    [CHEST] = {{-0.4f, -0.6f, -0.9f}, {0.4f, 0.6f, 0.3f}},
    {{-0.5f, -1, -0.7f}, {0.5f, 1, 0.6f}},
    {{-0.7f, -0.6f, -0.3f}, {0.3f, 0.6f, 1.9f}},
    {{0, 0, -2}, {0, 0, 1}},
    {{-0.4f, -0.4f, -0.8f}, {0.4f, 0.4f, 0.5f}},
    {{-2.6f, -1.4f, -1}, {0.4f, 1.4f, 2.8f}},
    {{0, 0, -1}, {0, 0, 2.3f}},
};

/* Nothing but the policy keeps a ball joint in its range, or a shin out of its thigh. Without it, a brace does. */
static void keep_in_range(const body *constants, int at, quat turn, motor *own) {
    bool left = at >= LEFT_LEG;
    bounds range = RANGES[left ? at - LEFT_LEG + RIGHT_LEG : at];
    if (left) range = (bounds){{-range.high.x, -range.high.y, range.low.z}, {-range.low.x, -range.low.y, range.high.z}};
    vec3 now = constants->hinge ? vector(0, 0, hinge_angle(constants, turn)) : logarithm(turn);
    vec3 middle = mix_vectors(range.low, range.high, 0.5f);
    vec3 allowed = add(middle, within(subtract(now, middle), subtract(range.high, middle)));
    own->brace = constants->stiffness * RANGE_BRACING * ramp(length(subtract(now, allowed)), 0, RANGE_GIVE);
    own->brace_target = (target){exponential(allowed), allowed.z};
}

void dm_slacken(dm_character *character, const quat turns[BODIES], float strength) {
    character_state *state = &character->state;
    for (int at = 1; at < BODIES; at++) {
        const body *constants = &character->bundle->bodies[at];
        target goal = target_at(constants, turns[at]);
        state->motors[at] = weakened(character->bundle, at, least(strength, strength_of(character, at)), goal);
        if (strength < 1) keep_in_range(constants, at, state->tree.pose.turns[at], &state->motors[at]);
    }
    state->help.assist = 0;
    state->tree.friction = FRICTION;
}

/* An action is an offset from the pose half-way through it. The target also leads that pose by as much
 * as cancels the damping, so that a zero action already follows it. */
static target offset_target(const body *constants, quat turn, vec3 spin, vec3 action) {
    quat middle = multiply(turn, exponential(scale(spin, 0.5f / ACTION_RATE)));
    vec3 offset = add_scaled(action, spin, constants->damping / constants->stiffness);
    return (target){multiply(middle, exponential(offset)), hinge_angle(constants, middle) + offset.z};
}

void dm_follow(dm_character *character, const pose window[WINDOW], float ground, float assist) {
    const dm_bundle *bundle = character->bundle;
    float effort = firmness(assist), poise = ramp(assist, POISING),
          freedom = (1 - effort) * (1 - effort) * (1 - effort);
    float inputs[INPUTS], actions[JOINT_AXES] = {0};
    if (freedom > 0) {
        dm_observe(character, window, ground, inputs);
        dm_run_network(&bundle->network, inputs, actions);
    }
    motion rates;
    dm_motion_between(&bundle->model, window, window + 1, &rates);
    const float *next = actions;
    for (int at = 1; at < BODIES; at++) {
        const body *constants = &bundle->bodies[at];
        vec3 action = scale(constants->hinge ? vector(0, 0, *next) : read_vector(next),
                            freedom * mix(1, bundle->manners[at].heed, poise));
        next += constants->hinge ? 1 : 3;
        float strength = strength_of(character, at), square = strength * strength;
        motor *own = &character->state.motors[at];
        *own = weakened(bundle, at, strength, offset_target(constants, window->turns[at], rates.spins[at], action));
        own->brace =
            (BRACING * effort + bundle->manners[at].brace * poise) * constants->stiffness * square * square * square;
        own->brace_target = target_at(constants, window->turns[at]);
        own->brace_spin = rates.spins[at];
    }
    character->state.tree.friction = FRICTION * mix(1, SLIDING_FRICTION, ramp(effort, SLIDING));
    dm_aim_help(character, window, assist);
}
