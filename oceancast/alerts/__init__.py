"""From temperatures to alerts: what is happening, what is likely, and what is worth a message."""
