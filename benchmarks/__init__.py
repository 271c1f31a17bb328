"""Benchmarks of gimg beside a device copy and its peers. Run `python -m benchmarks --help`."""
