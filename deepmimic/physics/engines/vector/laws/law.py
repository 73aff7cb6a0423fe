"""The stages that each law does in its own way. The type of a call's first argument chooses the law."""

from deepmimic.physics.engines.vector.laws import bullet, bullet_plane, mujoco, soft_contacts
from deepmimic.physics.engines.vector.laws.bullet_plane import BulletLaw
from deepmimic.physics.engines.vector.laws.mujoco_memory import MujocoLaw
from deepmimic.util.compiled import by_type

Law = BulletLaw | MujocoLaw

# (law, forest, memory, env, lane, inward): what lasts from one action to the next.
exchange_memory = by_type(
    {BulletLaw: bullet_plane.exchange_caches, MujocoLaw: mujoco.exchange_impulses}
)
# (law, forest, work): clear what the last group left behind.
begin_action = by_type({BulletLaw: bullet_plane.clear_caches, MujocoLaw: mujoco.begin_action})
# (law, forest, work, numbers): motors and free motion. Returns how many frictionless constraints it listed.
begin_substep = by_type({BulletLaw: bullet.begin_substep, MujocoLaw: mujoco.begin_substep})
# (law, forest, work, count): returns the new count of constraints.
add_plane_contacts = by_type(
    {BulletLaw: bullet_plane.add_plane_contacts, MujocoLaw: soft_contacts.add_plane_contacts}
)
# (law, forest, work, index, active, body, other, point, normal, gap, key): a contact with friction.
# `other` is a body, or -1 for the ground. With a `key` of 0 or more, it may start from that key's last impulse.
add_contact = by_type({BulletLaw: bullet.add_contact, MujocoLaw: soft_contacts.add_contact})
# (law, forest, work, numbers, frictionless, grounded, count): solve, and change the velocities.
# The constraints from `frictionless` to `grounded` are with the ground.
finish_substep = by_type({BulletLaw: bullet.finish_substep, MujocoLaw: mujoco.finish_substep})
