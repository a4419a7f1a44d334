"""The mathematics, on arrays. Nothing here imports pandas."""
