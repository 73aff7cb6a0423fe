"""Motion capture: BVH files, and carrying a motion from one skeleton to another."""
