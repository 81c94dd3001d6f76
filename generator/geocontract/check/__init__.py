"""Checks a tool surface (`lint`) and the change from one to the next (`diff`)."""
