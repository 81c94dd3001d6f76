"""Answers from GeoPackage, Shapefile, GeoJSON and FlatGeobuf files, with no server."""
