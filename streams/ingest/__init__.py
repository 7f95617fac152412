"""The worker that learns from events and places."""
