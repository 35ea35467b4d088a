"""The definitions and histories that the benchmarks load."""
