"""What the console shows of the state. A private place appears only to its own visitors."""
