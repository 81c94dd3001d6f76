"""Reads each file format into columns of Arrow, and those into the types of fields."""
