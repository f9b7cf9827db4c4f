"""A rule is a small function from a subject's facts to findings."""
