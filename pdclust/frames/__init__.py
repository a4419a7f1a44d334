"""The input layer: from a frame to checked columns, and from per-row results back onto its index."""
