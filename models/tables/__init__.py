"""What files and data frames share: column names, geometry, and replies as tables."""
