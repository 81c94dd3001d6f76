"""Finds a layer in a folder or a database, and says what is stored there."""
