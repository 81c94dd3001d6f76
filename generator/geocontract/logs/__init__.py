"""Reads call logs: `replay` checks them against a package, and `report` sums them up."""
