"""Stands in for scipy.ndimage and cupyx.scipy.ndimage, on host and device arrays."""

from gimg.ndimage._interpolation import affine_transform, map_coordinates, rotate, shift, zoom
from gimg.ndimage._rank_filters import median_filter, percentile_filter, rank_filter

__all__ = [
    "affine_transform",
    "map_coordinates",
    "median_filter",
    "percentile_filter",
    "rank_filter",
    "rotate",
    "shift",
    "zoom",
]
