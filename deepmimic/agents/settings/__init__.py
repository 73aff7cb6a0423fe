"""The keys of agent files."""
