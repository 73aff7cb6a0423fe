"""The imitation task behind the Gymnasium and Gym interfaces."""
