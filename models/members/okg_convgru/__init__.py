"""OKG-ConvGRU, the knowledge-guided network for monthly maps."""
