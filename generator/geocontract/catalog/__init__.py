"""Reads live data, to draft a spec from it, verify one against it or update one."""
