"""The category tree: what kind of place a category names, and whether it may be shown."""
