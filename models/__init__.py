"""The mathematics and the in-memory engine. No I/O."""
