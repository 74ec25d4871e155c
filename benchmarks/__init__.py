"""Side-by-side timings. Each runs as `python -m benchmarks.NAME` and prints Markdown."""
