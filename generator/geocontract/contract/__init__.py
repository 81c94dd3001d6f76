"""What a spec says once it is resolved, and the units, limits and words that all parts share."""
