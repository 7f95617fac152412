"""Choosing the few hundred candidates that are worth scoring."""
