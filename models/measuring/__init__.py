"""Live results: what is counted as events are committed, and the report that is made of it."""
