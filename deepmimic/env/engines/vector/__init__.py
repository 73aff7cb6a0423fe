"""PyBullet's step, rewritten so that each SIMD lane simulates one character.

Read in this order: `util.lanes`, `algebra`, `model`, `workspace`, then the stages as `step` calls them.
"""
