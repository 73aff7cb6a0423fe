"""Capture files, read and written as a `Rig`."""
