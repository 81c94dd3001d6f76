"""`eval`: puts questions to a model that has the tools, and grades its answers."""
