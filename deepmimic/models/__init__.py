"""What a run leaves on disk: models, and the folder around them."""
