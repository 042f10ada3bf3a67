"""The sea's response to the weather, as an addition to each daily member."""
