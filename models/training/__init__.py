"""The retrain: examples from the past, fitting, and the gate."""
