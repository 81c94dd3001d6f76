"""A runner's tools, as agent frameworks take them. Each module imports its framework on use."""
