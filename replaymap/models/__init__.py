"""Generation and tokens, shared by evaluation and training."""
