"""Time and memory of every feature, beside the stock stack: `python -m benchmarks.speed`."""
