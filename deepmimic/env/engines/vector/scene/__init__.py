"""Boxes, a height field and a ball in the vector engine. A plane alone never runs this code."""
