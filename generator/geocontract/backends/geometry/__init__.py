"""Shapes in memory: their indexes, distances, overlays and buffers, true to the ellipsoid."""
