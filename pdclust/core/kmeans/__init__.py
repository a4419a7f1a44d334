"""k-means: seeding, and three ways to iterate."""
