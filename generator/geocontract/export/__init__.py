"""Writes the matches of an answer as GeoJSON, or draws them on a map."""
