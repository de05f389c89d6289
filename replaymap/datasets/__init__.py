"""Making task sets."""
