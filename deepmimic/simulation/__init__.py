"""`deepmimic simulate`: an animation in, and the same rig back with physics."""
