"""Keep a service in order: checks before it starts, status, heartbeat and clean-up."""
