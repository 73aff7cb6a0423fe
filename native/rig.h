/* From a rig's bones to a pose of its body, and back. */
#ifndef DEEPMIMIC_RIG_H
#define DEEPMIMIC_RIG_H

#include "bundle.h"

/* Bones are *local* when each but the first is measured from its parent, in that one's axes. Those
 * interpolate without changing their lengths. Bones in the world are in the caller's layout. */
void dm_localize_bones(const rig *rig, const float *bones, transform *local);
void dm_place_bones(const rig *rig, const transform *local, float *bones);
void dm_mix_bones(const rig *rig, const transform *start, const transform *end, float share, transform *out);

/* The pose that is nearest to the bones. Its height is from `floor`, and it does not reach under that. */
void dm_pose_from_bones(const dm_bundle *bundle, const float *bones, float floor, pose *out);

/* Turns and moves animated `bones` by what the simulated bodies differ from them. */
void dm_bend_bones(const rig *rig, const frame *frames, place root, float *bones);

#endif
