"""From series to changes of alert. Nothing here reads a store, the clock or the network."""
