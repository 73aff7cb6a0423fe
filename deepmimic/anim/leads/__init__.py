"""Making a clip one that a real robot can start and finish: from standing, and back to it."""
