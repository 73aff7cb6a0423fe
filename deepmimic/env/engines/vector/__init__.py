"""PyBullet's step, rewritten so that each SIMD lane simulates one character.

Read in this order: `lanes`, `algebra`, `model`, `workspace`, then the stages as `step` calls them.
"""
