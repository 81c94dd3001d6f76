"""What `init` works out about a file. A call guesses nothing."""
