"""Take events to their subscribers: each endpoint's outbox, and each receiver's form."""
