"""What every network shares: the training loop, its rounds and its checkpoints."""
