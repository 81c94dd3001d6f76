"""Answers from PostGIS. The index only narrows, by boxes never too small; geography decides."""
