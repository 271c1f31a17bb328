"""Exact median filtering, min-plus convolution, padding and affine resampling, on GPU and CPU."""

from gimg import _core, _hooks, _isa, ndimage, tomo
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
from gimg._options import options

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
    "ndimage",
    "options",
    "pad",
    "tomo",
]
