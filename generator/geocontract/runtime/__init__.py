"""Runs valid calls: plans them, asks an engine or a handler, and words the answer."""
