"""The stored format: its version, its encoding, and a saved recommender's file."""
