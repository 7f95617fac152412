"""The worker that answers queries."""
