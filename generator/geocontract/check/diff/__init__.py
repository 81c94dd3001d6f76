"""`diff`: what changed from one surface to the next, graded by who suffers."""
