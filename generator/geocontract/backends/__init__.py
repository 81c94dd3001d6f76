"""Two engines that give the same answers: one over files, and one over PostGIS."""
