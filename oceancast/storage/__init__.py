"""What a region keeps: its store and locks, archives, model registry and list of runs."""
