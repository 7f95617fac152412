"""A package, so that its tests share one deployment and it stops when they end."""
