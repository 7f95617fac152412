"""Distances, cities, time zones and density, all offline."""
