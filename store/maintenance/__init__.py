"""What ingest workers do besides learning: compaction, retention and rewrites of Redis's files."""
