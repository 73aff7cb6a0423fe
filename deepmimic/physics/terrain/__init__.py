"""The ground: planes, boxes and height fields."""
