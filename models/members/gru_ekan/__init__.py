"""GRU-EKAN, a recurrent network that is read by spline layers."""
