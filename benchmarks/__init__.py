"""Speed and accuracy beside peers. `python -m benchmarks` times every path."""
