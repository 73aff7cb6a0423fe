/* A world's insides. */
#ifndef DEEPMIMIC_WORLD_H
#define DEEPMIMIC_WORLD_H

#include "deepmimic.h"
#include "level.h"

/* All that a snapshot keeps of a loose object. */
typedef struct object_state {
    tree_state tree;
    shape_contacts contacts;
    vec3 half;
    float radius, mass;
} object_state;

typedef struct object {
    object_state state;
    tree tree;
    body body;
    shape shape;
    frame frame;
    solid solid;
    factor factor;
} object;

/* A tree's place in the order along X. */
typedef struct ranked {
    float low;
    int tree;
} ranked;

struct dm_world {
    level level;
    solver solver;
    int character_room, character_count, object_room;
    dm_character **characters; /* In the order of their creation. */
    object *objects;
    /* Those of the characters and then of all the objects' slots. */
    int tree_count;
    tree **trees;
    ranked *order;
    float ahead; /* The share of a tick by which the simulation is ahead of the caller's clock. */
};

static inline float shown_share(const dm_world *world) { return 1 - world->ahead; }

/* world.c */
/* Call it when the characters have changed. */
void dm_list_trees(dm_world *world);

/* physics.c */
/* Moves all trees on by one tick. */
void dm_simulate(dm_world *world);
/* Something has changed in a region: objects there wake, and trees near it look for boxes again. */
void dm_disturb(dm_world *world, bounds region);

/* objects.c */
/* Fills in all that follows from an object's state. */
void dm_build_object(object *object);

/* tree_contacts.c */
void dm_add_mutual_contacts(solver *solver, tree *one, tree *other);
void dm_add_own_contacts(solver *solver, tree *tree);

#endif
