"""Pictures of the ground: recorded ones joined together, or drawn from shapes."""
