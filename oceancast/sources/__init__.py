"""Each source has `batches(archive, today, as_of)`, which yields what the archive may lack."""
