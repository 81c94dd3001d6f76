"""Coordinate reference systems (CRSs), extents and geodesy."""
