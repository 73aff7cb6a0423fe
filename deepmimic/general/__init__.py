"""Training a general policy on a folder of takes."""
