"""The ocean knowledge graph of OKG-ConvGRU: its facts, where they apply, and their embedding."""
