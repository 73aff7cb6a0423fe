"""Where shapes meet. Each contact is a point, a normal and a gap, which a law turns into a constraint."""
