"""Sites' own temperature loggers, from the files that the instruments export."""
