"""What a valid call asks, in terms that belong to no backend. Every distance is in metres."""
