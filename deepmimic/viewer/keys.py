"""Which keys act in a frame. An arrow that is held keeps acting."""

ARROWS = {"left", "right", "up", "down"}
FIRST_REPEAT, REPEAT = 0.3, 0.15  # Seconds.


class Keys:
    """An arrow acts as it goes down, and then again and again. Any other key acts once, as it comes up."""

    def __init__(self) -> None:
        self._due: dict[str, float] = {}  # When each arrow that is down next acts.

    def acting(self, down: set[str], released: set[str], now: float) -> set[str]:
        # A quick tap within one frame is reported only as a release.
        acting, before, self._due = released - self._due.keys(), self._due, {}
        for key in down & ARROWS:
            due = before.get(key, now)
            if now >= due:
                acting.add(key)
                due = max(due + (REPEAT if key in before else FIRST_REPEAT), now)
            self._due[key] = due
        return acting
