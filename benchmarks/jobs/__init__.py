"""Whole jobs, written as a user of CuPy or SciPy would write them."""
