"""What the ingest and query workers share."""
