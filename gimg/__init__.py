"""A faster scipy.ndimage, with quantiles, padding and tomography, for NVIDIA GPUs and the CPU."""

try:
    import gimg._core as _core
except ModuleNotFoundError as error:
    if error.name == "gimg._core":
        error.add_note(
            f"{__path__[0]} holds gimg's sources, not yet built. To use an installed gimg, start "
            "Python in another folder. To use these sources, run `make build` above them."
        )
    raise

from gimg import _hooks, _isa, ndimage, tomo
from gimg._core import (
    CudaError,
    DeviceArray,
    MedianFilter,
    Padding,
    affine_transformation,
    distance_kernel,
    dtype_inf,
    dtype_sup,
    inf_convolution,
    pad,
)
from gimg._info import info
from gimg._options import options, set_options
from gimg._patch import patch
from gimg._quantiles import median, nanmedian, nanpercentile, nanquantile, percentile, quantile
from gimg._regions import regions
from gimg._rolling_ball import rolling_ball

_core._set_hooks(_hooks)
_isa.choose_instruction_set()

__version__ = _core._build_info()[0]
__all__ = [
    "CudaError",
    "DeviceArray",
    "MedianFilter",
    "Padding",
    "affine_transformation",
    "distance_kernel",
    "dtype_inf",
    "dtype_sup",
    "inf_convolution",
    "info",
    "median",
    "nanmedian",
    "nanpercentile",
    "nanquantile",
    "ndimage",
    "options",
    "pad",
    "patch",
    "percentile",
    "quantile",
    "regions",
    "rolling_ball",
    "set_options",
    "tomo",
]
