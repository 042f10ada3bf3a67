"""From a source to its archive, through the gate."""
