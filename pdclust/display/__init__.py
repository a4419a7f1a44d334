"""Reports and plots. They take finished tables, and know nothing of how those were made."""
