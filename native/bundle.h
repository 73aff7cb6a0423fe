/* A bundle's insides. Every body has the humanoid's layout, at its own measures. */
#ifndef DEEPMIMIC_BUNDLE_H
#define DEEPMIMIC_BUNDLE_H

#include "model.h"
#include "network.h"

/* The moving bodies. A limb's follow each other: the thigh, the shin and the foot, or the arm's two. */
enum {
    PELVIS,
    CHEST,
    HEAD,
    RIGHT_LEG,
    RIGHT_ARM = RIGHT_LEG + 3,
    LEFT_LEG = RIGHT_ARM + 2,
    LEFT_ARM = LEFT_LEG + 3,
    BODIES = LEFT_ARM + 2
};
/* *Links* are the bodies that callers and the policy know: those, and a hand that is fixed to each
 * forearm. Each has one shape. The *ends* are the feet and the hands. */
enum { LINKS = MAX_SHAPES, ENDS = 4 };
enum { FACE_UP, FACE_DOWN, GET_UPS };
enum { JOINT_AXES = 28 };
/* The policy's inputs: the motion, the body's build, each joint's weakness, and the ground at the root and each foot.
 */
enum { MOTION_INPUTS = 353, BUILD_INPUTS = 20, ROOT_HEIGHTS = 7, FOOT_HEIGHTS = 13 };
enum { INPUTS = MOTION_INPUTS + BUILD_INPUTS + BODIES - 1 + ROOT_HEIGHTS + 2 * FOOT_HEIGHTS };

/* Heights are taken at points along the heading (X) and to its right (Z), and are kept between two limits. */
typedef struct scan {
    float lowest, highest, unit;
    int count;
    vec3 points[FOOT_HEIGHTS];
} scan;

typedef struct link {
    vec3 centre; /* Of its mass, in the frame of its shape's body. */
    float share; /* Of the whole mass. */
} link;

/* How a joint is driven besides its gains. See the package's runtime/manners.py. */
typedef struct manner {
    float tone;  /* The share of its stiffness that it keeps when limp, as ball joints have no stops. */
    float brace; /* With assist: its brace over its stiffness, */
    float heed;  /* and the share of the policy's action that it takes. */
} manner;

typedef struct bone {
    int parent;
    /* It turns with two bodies, and `share` is the second one's. */
    int from, to;
    float share;
    transform rest;
} bone;

typedef struct rig {
    int count;
    bone *bones;
    char **names;
    /* For each body, the bone that it goes by and the turn from that one's axes to its own. */
    int carriers[BODIES];
    quat turns[BODIES];
    int ends[ENDS]; /* The bones at the ankles and the wrists. */
    float scale;
    vec3 forward;
} rig;

/* A pose for each action, on a floor at 0. */
typedef struct clip {
    const pose *poses;
    int count;
} clip;

struct dm_bundle {
    uint32_t checksum;
    model model;
    body bodies[BODIES];
    shape shapes[LINKS];
    pair pairs[MAX_PAIRS];
    link links[LINKS];
    manner manners[BODIES];
    char *link_names[LINKS];
    float mass;
    float size;      /* Its legs' length over the stock humanoid's. */
    float max_drift; /* The metres from which the policy has learned to follow a pose. */
    rig rig;
    pose *poses;
    clip get_ups[GET_UPS];
    float factors[MOTION_INPUTS]; /* From metres to the body's own units. */
    float build[BUILD_INPUTS];
    scan root_scan, foot_scan;
    network network;
};

/* The first body of the limb that has an end, and the link that is the end. */
static inline int limb_of_end(int end) { return RIGHT_LEG + 5 * (end / 2) + 3 * (end % 2); }
static inline int link_of_end(int end) { return 5 + 3 * end; }

static inline dm_limb limb_of_body(int at) {
    if (at < RIGHT_LEG) return at == HEAD ? DM_LIMB_HEAD : DM_LIMB_TRUNK;
    return at < RIGHT_ARM  ? DM_LIMB_RIGHT_LEG
           : at < LEFT_LEG ? DM_LIMB_RIGHT_ARM
           : at < LEFT_ARM ? DM_LIMB_LEFT_LEG
                           : DM_LIMB_LEFT_ARM;
}
static inline bool is_arm(int at) {
    return limb_of_body(at) == DM_LIMB_RIGHT_ARM || limb_of_body(at) == DM_LIMB_LEFT_ARM;
}

#endif
