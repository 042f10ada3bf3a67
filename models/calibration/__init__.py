"""What verified forecasts teach: the blend's weights, the size of its errors, and its skill."""
