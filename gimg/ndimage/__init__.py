"""Stands in for scipy.ndimage and cupyx.scipy.ndimage, on host and device arrays."""

from gimg.ndimage._rank_filters import median_filter, percentile_filter, rank_filter

__all__ = ["median_filter", "percentile_filter", "rank_filter"]
