#include "solver.h"

#include <stddef.h>

enum { SWEEPS = 10 };
/* The shares of an error that are undone in one tick. */
#define STOP_CORRECTION 0.2f
#define CONTACT_CORRECTION 0.08f
#define GRIP_CORRECTION 0.06f
#define DEEP_STOP (-0.04f) /* Past this angle Bullet corrects a stop no more. */
#define SLOP 1e-5f         /* Metres that Bullet adds to a gap. */
#define GRIP_SPEED 8.f     /* In m/s, at most. */

void dm_clear_constraints(solver *solver) {
    solver->count = solver->entry_count = solver->stops_end = solver->grips_end = 0;
}

static constraint *begin(solver *solver) {
    if (solver->count == solver->room || solver->entry_count + 2 * (MAX_BODIES + 1) > solver->entry_room) return NULL;
    constraint *own = &solver->constraints[solver->count++];
    entry *first = &solver->entries[solver->entry_count];
    *own = (constraint){.first = first, .end = first};
    return own;
}

/* Until now, `inverse_response` has held the responses themselves. */
static void finish(solver *solver, constraint *own, int directions) {
    solver->entry_count += (int)(own->end - own->first);
    for (int way = 0; way < directions; way++) own->inverse_response[way] = 1 / own->inverse_response[way];
}

static change padded(vec3 a) { return (change){{a.x, a.y, a.z, 0}}; }

static void write_entry(constraint *own, int way, const mat3 *gain, vec3 residual) {
    vec3 response = apply(gain, residual);
    own->end->residual[way] = padded(residual);
    own->end->response[way] = padded(response);
    own->inverse_response[way] += dot(residual, response);
}

/* Adds entries from a body to its root, for unit `loads` on it and a torque in its joint. */
static void pass_impulses(constraint *own, member start, wrench *loads, int directions, vec3 in_joint) {
    tree *tree = start.tree;
    for (int at = start.body; at >= 0; at = tree->model.bodies[at].parent) {
        factor *gives = &tree->factors[at];
        for (int way = 0; way < directions; way++) {
            vec3 residual = add(loads[way].torque, in_joint);
            write_entry(own, way, &gives->g, residual);
            loads[way] = pass_inward(gives, tree->frames[at].lever, loads[way], residual);
        }
        own->end++->sum = &gives->change;
        in_joint = ZERO;
    }
    for (int way = 0; way < directions; way++) write_entry(own, way, &tree->slider_gain, loads[way].force);
    own->end++->sum = &tree->slider_change;
}

/* For unit forces at a point. Like Bullet, this adds two bodies' responses as if they were not joined. */
static void push_at(constraint *own, member pushed, vec3 point, const vec3 axes[3], float sign) {
    const frame *carrier = &pushed.tree->frames[pushed.body];
    vec3 lever = subtract(point, carrier->position), velocity = velocity_at(carrier, point);
    wrench loads[3];
    for (int way = 0; way < 3; way++) {
        vec3 force = scale(axes[way], sign);
        loads[way] = (wrench){cross(lever, force), force};
        own->wanted[way] -= dot(force, velocity);
    }
    pass_impulses(own, pushed, loads, 3, ZERO);
}

/* A stop acts only once it has been passed. */
void dm_add_stops(solver *solver, tree *tree) {
    for (int at = 1; at < tree->model.body_count; at++) {
        const body *constants = &tree->model.bodies[at];
        float above = tree->state->angles[at] - constants->lower, below = constants->upper - tree->state->angles[at];
        float gap = least(above, below), sign = above < below ? 1.f : -1.f;
        constraint *own = constants->hinge && gap <= 0 ? begin(solver) : NULL;
        if (!own) continue;
        wrench load = {ZERO, ZERO};
        pass_impulses(own, (member){tree, at}, &load, 1, scale(column_z(&tree->frames[at].rotation), sign));
        own->wanted[0] =
            (gap > DEEP_STOP ? gap * -STOP_CORRECTION * TICK_RATE : 0) - sign * tree->state->motion.spins[at].z;
        finish(solver, own, 1);
    }
    solver->stops_end = solver->grips_end = solver->count;
}

void dm_add_grip(solver *solver, tree *tree) {
    static const vec3 axes[3] = {{1, 0, 0}, {0, 1, 0}, {0, 0, 1}};
    const grip *hold = tree->grip;
    constraint *own = hold && hold->held ? begin(solver) : NULL;
    if (!own) return;
    vec3 point = to_world(&tree->frames[hold->body], hold->local);
    vec3 gap = subtract(from_to(tree->state->pose.position, hold->target), point);
    write_vector(own->wanted, no_longer_than(scale(gap, GRIP_CORRECTION * TICK_RATE), GRIP_SPEED));
    own->limit = hold->force * TICK;
    push_at(own, (member){tree, hold->body}, point, axes, 1);
    finish(solver, own, 3);
    solver->grips_end = solver->count;
}

void dm_add_contact(solver *solver, member own, member other, touch found, float friction) {
    constraint *contact = begin(solver);
    if (!contact) return;
    /* Bullet's two directions of friction. Ten sweeps do not converge, so the choice matters. */
    vec3 n = found.normal, first = n.z * n.z > 0.5f ? vector(0, -n.z, n.y) : vector(-n.y, n.x, 0);
    first = scale(first, 1 / length(first));
    const vec3 axes[3] = {n, first, cross(n, first)};
    /* Bodies that are apart may close their gap within the tick. Those that overlap are eased out. */
    float gap = found.gap + SLOP;
    contact->wanted[0] = -gap * TICK_RATE * (gap > 0 ? 1 : CONTACT_CORRECTION);
    contact->limit = friction;
    push_at(contact, own, found.point, axes, 1);
    if (other.tree) {
        vec3 shift = from_to(other.tree->state->pose.position, own.tree->state->pose.position);
        push_at(contact, other, add(add_scaled(found.point, n, -found.gap), shift), axes, -1);
    }
    finish(solver, contact, 3);
}

/* The total impulse that would give the wanted change of speed. */
static inline float unclamped_impulse(const constraint *own, int way) {
    float sums[4] = {0};
    for (const entry *part = own->first; part < own->end; part++) {
        for (int lane = 0; lane < 4; lane++) sums[lane] += part->residual[way].parts[lane] * part->sum->parts[lane];
    }
    return own->impulse[way] +
           (own->wanted[way] - (sums[0] + sums[1] + sums[2] + sums[3])) * own->inverse_response[way];
}

static inline void set_impulse(constraint *own, int way, float impulse) {
    float step = impulse - own->impulse[way];
    own->impulse[way] = impulse;
    for (const entry *part = own->first; part < own->end; part++) {
        change sum = *part->sum;
        for (int lane = 0; lane < 4; lane++) sum.parts[lane] += part->response[way].parts[lane] * step;
        *part->sum = sum;
    }
}

static void keep_apart(constraint *own) {
    float impulse = most(unclamped_impulse(own, 0), 0);
    if (impulse > 0 || own->impulse[0] > 0) set_impulse(own, 0, impulse);
}

/* Both impulses together, scaled back onto the cone. */
static void rub(constraint *own) {
    float limit = own->limit * own->impulse[0];
    if (limit == 0 && own->impulse[1] == 0 && own->impulse[2] == 0) return;
    float first = unclamped_impulse(own, 1), second = unclamped_impulse(own, 2);
    float square = first * first + second * second, share = square > limit * limit ? limit / sqrtf(square) : 1;
    set_impulse(own, 1, first * share);
    set_impulse(own, 2, second * share);
}

/* One axis at a time, and then back onto the sphere of its limit. */
static void pull(constraint *own) {
    for (int way = 0; way < 3; way++) set_impulse(own, way, unclamped_impulse(own, way));
    float limited[3];
    write_vector(limited, no_longer_than(read_vector(own->impulse), own->limit));
    for (int way = 0; way < 3; way++) set_impulse(own, way, limited[way]);
}

void dm_solve(solver *solver) {
    constraint *all = solver->constraints;
    int stops = solver->stops_end, contacts = solver->grips_end;
    for (int sweep = 0; sweep < SWEEPS; sweep++) {
        for (int at = 0; at < stops; at++) keep_apart(&all[sweep % 2 ? at : stops - 1 - at]);
        for (int at = stops; at < contacts; at++) pull(&all[at]);
        for (int at = contacts; at < solver->count; at++) keep_apart(&all[at]);
        for (int at = contacts; at < solver->count; at++) rub(&all[at]);
    }
}
