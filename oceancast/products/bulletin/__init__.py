"""The bulletin: one static page over the published products, with no outside script or font."""
