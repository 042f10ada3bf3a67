"""What is remembered between runs: the state of each alert, and the events that announce it."""
