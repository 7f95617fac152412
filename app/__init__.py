"""Flaneur, a streaming recommender for places."""
