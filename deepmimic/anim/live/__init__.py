"""Motion that is made up as it plays: clips, fed poses and a gait, blended on one timeline."""
