"""The ranker's inputs, one module for each family of signals."""
