"""Taking a result away: the simulated motion, or the policy itself."""
