"""Characters, clips and kinematics."""
