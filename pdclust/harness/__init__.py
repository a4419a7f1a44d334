"""Reference cases: reading, running and reporting them."""
