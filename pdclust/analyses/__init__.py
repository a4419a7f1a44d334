"""The analyses: each is a function, a result class and its labelled tables."""
