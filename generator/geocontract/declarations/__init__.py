"""What each kind of tool takes and gives, and the checks of a call. Nothing here reads data."""
