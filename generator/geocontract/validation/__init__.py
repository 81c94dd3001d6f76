"""Decides whether a call keeps the contract. It rejects by field and never repairs."""
