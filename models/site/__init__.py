"""The site model: the water at a logger, from its own past, the sea around it and the weather."""
