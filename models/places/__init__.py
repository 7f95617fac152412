"""The place table: each place's fields, categories, city and counts."""
