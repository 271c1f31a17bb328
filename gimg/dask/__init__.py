"""gimg's filters, resampling and quantiles, lazily, on Dask arrays of NumPy or CuPy chunks."""

try:
    import dask.array  # noqa: F401
except ImportError as error:
    raise type(error)(
        "gimg.dask needs Dask: install gimg's extra, gimg[dask], or run "
        f"`pip install 'dask[array]'` ({error})",
        name=error.name,
    ) from error

import gimg
from gimg import ndimage
from gimg.dask._callbacks import describe_vectorized, describe_window
from gimg.dask._filters import lazily
from gimg.dask._interpolation import affine_transform, rotate, shift, zoom
from gimg.dask._quantiles import lazily_reducing

inf_convolution = lazily(gimg.inf_convolution)
rolling_ball = lazily(gimg.rolling_ball)
binary_closing = lazily(ndimage.binary_closing)
binary_dilation = lazily(ndimage.binary_dilation)
binary_erosion = lazily(ndimage.binary_erosion)
binary_hit_or_miss = lazily(ndimage.binary_hit_or_miss)
binary_opening = lazily(ndimage.binary_opening)
black_tophat = lazily(ndimage.black_tophat)
convolve = lazily(ndimage.convolve)
convolve1d = lazily(ndimage.convolve1d)
correlate = lazily(ndimage.correlate)
correlate1d = lazily(ndimage.correlate1d)
gaussian_filter = lazily(ndimage.gaussian_filter)
gaussian_filter1d = lazily(ndimage.gaussian_filter1d)
gaussian_gradient_magnitude = lazily(ndimage.gaussian_gradient_magnitude)
gaussian_laplace = lazily(ndimage.gaussian_laplace)
generic_filter = lazily(ndimage.generic_filter, describe_window)
generic_filter1d = lazily(ndimage.generic_filter1d, describe_window)
grey_closing = lazily(ndimage.grey_closing)
grey_dilation = lazily(ndimage.grey_dilation)
grey_erosion = lazily(ndimage.grey_erosion)
grey_opening = lazily(ndimage.grey_opening)
laplace = lazily(ndimage.laplace)
maximum_filter = lazily(ndimage.maximum_filter)
maximum_filter1d = lazily(ndimage.maximum_filter1d)
median_filter = lazily(ndimage.median_filter)
minimum_filter = lazily(ndimage.minimum_filter)
minimum_filter1d = lazily(ndimage.minimum_filter1d)
morphological_gradient = lazily(ndimage.morphological_gradient)
morphological_laplace = lazily(ndimage.morphological_laplace)
percentile_filter = lazily(ndimage.percentile_filter)
prewitt = lazily(ndimage.prewitt)
rank_filter = lazily(ndimage.rank_filter)
sobel = lazily(ndimage.sobel)
spline_filter = lazily(ndimage.spline_filter)
spline_filter1d = lazily(ndimage.spline_filter1d)
uniform_filter = lazily(ndimage.uniform_filter)
uniform_filter1d = lazily(ndimage.uniform_filter1d)
vectorized_filter = lazily(ndimage.vectorized_filter, describe_vectorized)
white_tophat = lazily(ndimage.white_tophat)

median = lazily_reducing(gimg.median)
nanmedian = lazily_reducing(gimg.nanmedian)
percentile = lazily_reducing(gimg.percentile)
nanpercentile = lazily_reducing(gimg.nanpercentile)
quantile = lazily_reducing(gimg.quantile)
nanquantile = lazily_reducing(gimg.nanquantile)

__all__ = [
    "affine_transform",
    "binary_closing",
    "binary_dilation",
    "binary_erosion",
    "binary_hit_or_miss",
    "binary_opening",
    "black_tophat",
    "convolve",
    "convolve1d",
    "correlate",
    "correlate1d",
    "gaussian_filter",
    "gaussian_filter1d",
    "gaussian_gradient_magnitude",
    "gaussian_laplace",
    "generic_filter",
    "generic_filter1d",
    "grey_closing",
    "grey_dilation",
    "grey_erosion",
    "grey_opening",
    "inf_convolution",
    "laplace",
    "maximum_filter",
    "maximum_filter1d",
    "median",
    "median_filter",
    "minimum_filter",
    "minimum_filter1d",
    "morphological_gradient",
    "morphological_laplace",
    "nanmedian",
    "nanpercentile",
    "nanquantile",
    "percentile",
    "percentile_filter",
    "prewitt",
    "quantile",
    "rank_filter",
    "rolling_ball",
    "rotate",
    "shift",
    "sobel",
    "spline_filter",
    "spline_filter1d",
    "uniform_filter",
    "uniform_filter1d",
    "vectorized_filter",
    "white_tophat",
    "zoom",
]
