"""One module for each kind of tool, and the parts that those modules share."""
