"""Region presets, and the files that deploy them."""
