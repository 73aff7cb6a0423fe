"""The CSV and NPZ files in which robots' tools keep clips, with Z up."""
