"""A simulated sea in the providers' file formats, for the demo, tests and benchmarks."""
