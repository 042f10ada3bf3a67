"""Great Expectations suites: the gates for inputs and for outputs."""
