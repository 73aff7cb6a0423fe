"""Bullet's and MuJoCo's steps, rewritten so that each SIMD lane simulates one row of a batch.

Read in this order: `util.lanes`, `algebra`, `forest`, `workspace`, then the stages as `step` calls them.
"""
