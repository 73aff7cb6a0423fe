"""Taking out of a rig what is not motion: added poses at its ends, and glitches."""

from deepmimic.anim.formats.rig import Rig
from deepmimic.anim.glitches import Repair, bridge_glitches, broken_start, frame_span
from deepmimic.anim.retarget.added_poses import added_frames
from deepmimic.anim.retarget.canonical_frames import leg_length
from deepmimic.anim.retarget.limb_pairs import sampled
from deepmimic.anim.retarget.report import Report
from deepmimic.anim.retarget.roles import Roles


def _carriers(rig: Rig, roles: Roles) -> set[int]:
    """The joints whose turning reaches the character. A hand's does not."""
    ends = (rig.parents[joint] if "wrist" in role else joint for role, joint in roles.items())
    return {link for joint in ends for link in rig.ancestry(joint)}


def _foreign_frames(rig: Rig, roles: Roles, choice: str | None, glitches: bool) -> int:
    """How many frames at the rig's start are no part of the motion."""
    if rig.frames < 3:
        return 0
    count = max(added_frames(rig, roles), int(choice == "skip"))
    rest = rig.select(slice(count, None))
    if glitches:
        count += broken_start(rest, _carriers(rig, roles), leg_length(sampled(rest), roles))
    return count


def cleaned(rig: Rig, roles: Roles, report: Report) -> tuple[Rig, range, list[Repair]]:
    """The rig as the flags want it, which of its frames are left, and what was bridged among those."""
    given, bridges = report.given, report.given.glitches != "keep"
    before = _foreign_frames(rig, roles, given.first_frame, bridges)
    backwards = rig.select(slice(before, None)).select(slice(None, None, -1))
    after = _foreign_frames(backwards, roles, given.last_frame, bridges)
    start = 0 if given.first_frame == "keep" else before
    stop = rig.frames if given.last_frame == "keep" else rig.frames - after
    for flag, first, last in (("first_frame", 0, start - 1), ("last_frame", stop, rig.frames - 1)):
        if first <= last:
            report.repaired(flag, f"left out {frame_span(first, last)}, as no part of the motion")
    # The jump from a pose that is to be kept is no glitch.
    motion = range(before - start, rig.frames - after - start)
    rig, repairs = rig.select(slice(start, stop)), list[Repair]()
    if bridges:
        leg = leg_length(sampled(rig), roles)
        rig, repairs = bridge_glitches(rig, _carriers(rig, roles), leg, motion)
    return rig, range(start, stop), repairs
