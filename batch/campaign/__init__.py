"""Every user's list, written to a file."""
