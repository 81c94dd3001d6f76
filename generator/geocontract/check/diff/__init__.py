"""`diff`: what changed from one surface to the next, graded by its effect on callers."""
