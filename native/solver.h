/* Hinge stops, grips and contacts, solved for impulses by projected Gauss-Seidel.
 *
 * A unit impulse along a constraint is passed inward once. It leaves a residual u and a response y = G u
 * at each joint on its way to the root. After impulses p, the speed along a constraint has changed by its
 * u times the sum of p y. The solver keeps only that sum, in each joint's `change`. */
#ifndef DEEPMIMIC_SOLVER_H
#define DEEPMIMIC_SOLVER_H

#include "tree.h"

/* A constraint's part in one joint, for each of its three directions. */
typedef struct entry {
    change residual[3], response[3];
    change *sum;
} entry;

typedef struct constraint {
    entry *first, *end;
    float wanted[3], inverse_response[3], impulse[3];
    float limit; /* A contact's friction, or a grip's largest impulse. */
} constraint;

/* It lists stops, then grips, then contacts. Those for which it has no room are left out. */
typedef struct solver {
    constraint *constraints;
    entry *entries;
    int room, entry_room;
    int count, entry_count, stops_end, grips_end;
} solver;

/* A body of a tree. */
typedef struct member {
    tree *tree;
    int body;
} member;

void dm_clear_constraints(solver *solver);
void dm_add_stops(solver *solver, tree *tree);
void dm_add_grip(solver *solver, tree *tree);
/* `found` is measured from the root of `own`. For the level, `other` has no tree. */
void dm_add_contact(solver *solver, member own, member other, touch found, float friction);
void dm_solve(solver *solver);

#endif
