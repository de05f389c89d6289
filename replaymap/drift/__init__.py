"""How far a snapshot is from the live APIs, or from another snapshot."""
