"""gimg's filters and affine resampling, lazily, on Dask arrays of NumPy or CuPy chunks."""

try:
    import dask.array  # noqa: F401
except ImportError as error:
    raise type(error)(
        "gimg.dask needs Dask: install gimg's extra, gimg[dask], or run "
        f"`pip install 'dask[array]'` ({error})",
        name=error.name,
    ) from error

from gimg.dask._affine import affine_transform
from gimg.dask._inf_convolution import inf_convolution
from gimg.dask._min_max_filters import grey_dilation, grey_erosion, maximum_filter, minimum_filter
from gimg.dask._rank_filters import median_filter, percentile_filter, rank_filter

__all__ = [
    "affine_transform",
    "grey_dilation",
    "grey_erosion",
    "inf_convolution",
    "maximum_filter",
    "median_filter",
    "minimum_filter",
    "percentile_filter",
    "rank_filter",
]
