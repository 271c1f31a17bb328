from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, SupportsIndex, final

import numpy as np
from numpy.typing import DTypeLike, NDArray
from typing_extensions import disjoint_base

_Shape = SupportsIndex | Sequence[SupportsIndex]

class CudaError(RuntimeError): ...

@final
class DeviceArray:
    @property
    def shape(self) -> tuple[int, ...]: ...
    @property
    def dtype(self) -> np.dtype[Any]: ...
    @property
    def __cuda_array_interface__(self) -> dict[str, Any]: ...
    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any: ...
    def __dlpack_device__(self) -> tuple[int, int]: ...
    def get(self) -> NDArray[Any]: ...

@disjoint_base
class MedianFilter:
    def __init__(
        self,
        shape: _Shape,
        footprint: Any = (3, 3),
        mode: str = "reflect",
        threshold: float | None = None,
        cuda_options: Mapping[str, Any] | None = None,
        abs_diff: bool = False,
        *,
        cval: float = 0,
        nan_policy: str = "omit",
    ) -> None: ...
    @property
    def shape(self) -> tuple[int, ...]: ...
    @property
    def footprint(self) -> tuple[int, ...] | NDArray[np.bool_]: ...
    @property
    def mode(self) -> str: ...
    @property
    def threshold(self) -> float | None: ...
    @property
    def abs_diff(self) -> bool: ...
    def medfilt2(self, image: Any, output: Any = None) -> Any: ...
    def __call__(self, image: Any, output: Any = None) -> Any: ...

@disjoint_base
class Padding:
    supported_modes: ClassVar[list[str]]
    def __init__(
        self,
        shape: _Shape,
        pad_width: Any,
        mode: str = "constant",
        cuda_options: Mapping[str, Any] | None = None,
        constant_values: Any = 0,
    ) -> None: ...
    @property
    def shape(self) -> tuple[int, ...]: ...
    @property
    def pad_width(self) -> tuple[Any, ...]: ...
    @property
    def mode(self) -> str: ...
    @property
    def padded_shape(self) -> tuple[int, ...]: ...
    @property
    def coords_rows(self) -> NDArray[np.int64]: ...
    @property
    def coords_cols(self) -> NDArray[np.int64]: ...
    def pad(self, image: Any, output: Any = None) -> Any: ...
    def __call__(self, image: Any, output: Any = None) -> Any: ...

def affine_transformation(
    data: Any,
    transformation_matrix: Any,
    output_shape: _Shape | None = None,
    output: Any = None,
    interpolation: str = "linear",
    mode: str = "constant",
    border_value: complex = 0,
) -> Any: ...
def backproject(
    sinogram: Any,
    theta: Any,
    interpolation: str = "linear",
    center: Any = None,
    factor: float = 1.0,
    add_to: Any = None,
    *,
    pivot: Any = None,
    shape: _Shape | None = None,
) -> Any: ...
def coverage(shape: _Shape, theta: Any, center: Any = None) -> NDArray[np.int32]: ...
def distance_kernel(
    radius: SupportsIndex,
    ndim: SupportsIndex,
    dtype: DTypeLike = "float32",
    ord: float = 2,
    mult: float = 1,
) -> NDArray[Any]: ...
def dtype_inf(dtype: DTypeLike) -> Any: ...
def dtype_sup(dtype: DTypeLike) -> Any: ...
def fbp(
    sinogram: Any,
    theta: Any,
    interpolation: str = "linear",
    center: Any = None,
    *,
    pivot: Any = None,
    shape: _Shape | None = None,
    filter_name: str = "ramp",
    padding: str = "edge",
    half_acquisition: bool | None = None,
    out: Any = None,
) -> Any: ...
def inf_convolution(
    arr: Any,
    kernel: Any,
    out: Any = None,
    niter: SupportsIndex = 1,
    periodic: bool | Sequence[bool] = False,
    upper_saturation: float | None = None,
    lower_saturation: float | None = None,
    mix_is_min: bool = True,
    overwrite: bool = False,
    block_size: SupportsIndex = 1024,
) -> Any: ...
def pad(
    array: Any, pad_width: Any, mode: Any = "constant", constant_values: Any = 0, **kwargs: Any
) -> Any: ...
def project(
    image: Any,
    theta: Any,
    interpolation: str = "linear",
    center: Any = None,
    *,
    pivot: Any = None,
    width: SupportsIndex | None = None,
) -> Any: ...
def project_adjoint(
    sinogram: Any,
    theta: Any,
    interpolation: str = "linear",
    center: Any = None,
    factor: float = 1.0,
    add_to: Any = None,
    *,
    pivot: Any = None,
    shape: _Shape | None = None,
) -> Any: ...
def remove_stripes(sinogram: Any, size: SupportsIndex) -> Any: ...
def rotate(
    image: Any,
    theta: Any,
    interpolation: str = "linear",
    scale: float = 1.0,
    center: Any = None,
    out: Any = None,
) -> Any: ...
def _algorithms() -> list[str]: ...
def _binary(
    name: str,
    input: Any,
    structure: Any,
    iterations: int,
    mask: Any,
    output: Any,
    border_value: int,
    origin: Any,
    axes: Any,
    /,
) -> Any: ...
def _build_info() -> tuple[str, str | None, str]: ...
def _dense_filter(
    convolves: bool,
    is_line: bool,
    input: Any,
    weights: Any,
    output: Any,
    mode: Any,
    cval: complex,
    origin: Any,
    axes: Any,
    /,
) -> Any: ...
def _devices() -> tuple[tuple[str, tuple[int, int], int], ...]: ...
def _driver_version() -> int: ...
def _dtype_of(input: Any, name: str, /) -> np.dtype[Any]: ...
def _dtypes_of_terms(input: Any, output: Any, /) -> tuple[np.dtype[Any], Any]: ...
def _copy_row(table: DeviceArray, row: int, start: int, stop: int, /) -> DeviceArray: ...
def _distance_transform(
    input: Any,
    metric: int,
    ties: int,
    structure: bytes | None,
    sampling: Any,
    has_distances: bool,
    has_indices: bool,
    distances: Any,
    indices: Any,
    /,
) -> Any: ...
def _empty(shape: _Shape, dtype: DTypeLike, device: int, /) -> DeviceArray: ...
def _find_objects(input: Any, max_label: int, /) -> list[tuple[slice, ...] | None]: ...
def _force_algorithm(name: str | None, /) -> None: ...
def _gpu_in_use(stream: int | None, /) -> int | None: ...
def _group_pixels(arr: Any, ignore_value: Any, /) -> tuple[Any, Any, Any, Any] | None: ...
def _hit_or_miss(
    input: Any,
    structure1: Any,
    structure2: Any,
    output: Any,
    origin1: Any,
    origin2: Any,
    axes: Any,
    /,
) -> Any: ...
def _instruction_sets() -> tuple[str, ...]: ...
def _iterations_per_round(depths: tuple[int, ...], shape: _Shape, sides: _Shape, /) -> int: ...
def _join_terms(term: Any, earlier: Any, join: int, dtype: DTypeLike, output: Any, /) -> Any: ...
def _label(input: Any, structure: Any, output: Any, /) -> tuple[Any, int]: ...
def _last_cut() -> tuple[int, int]: ...
def _last_algorithm() -> str | None: ...
def _map_coordinates(input: Any, coordinates: Any, options: tuple[Any, ...], /) -> Any: ...
def _measure(
    statistic: int, input: Any, labels: Any, index: Any, edges: bytes = ..., /
) -> tuple[tuple[int, ...], tuple[int, ...], tuple[Any, ...]]: ...
def _morphology(
    name: str,
    input: Any,
    size: Any,
    footprint: Any,
    structure: Any,
    output: Any,
    mode: Any,
    cval: float,
    origin: Any,
    axes: Any,
    /,
) -> Any: ...
def _quantile(
    a: Any,
    q: Any,
    whole: float,
    axis: Any,
    out: Any,
    keepdims: Any,
    omits_nan: bool,
    method: Any = ...,
    /,
) -> Any: ...
def _pad_margins(array: Any, pad_width: Any, mode: str, argument: Any, /) -> Any: ...
def _rank_filter(
    input: Any,
    rank: float,
    size: Any,
    footprint: Any,
    output: Any,
    mode: Any,
    cval: float,
    origin: Any,
    axes: Any,
    nan_policy: str,
    /,
) -> Any: ...
def _read_axes(axes: Any, ndim: int, /) -> tuple[int, ...]: ...
def _read_axis(axis: Any, ndim: int, /) -> int: ...
def _read_to_host(argument: Any, name: str, unit: str = "", /) -> NDArray[Any]: ...
def _regions(labels: Any, intensity: Any, /) -> tuple[Any, ...]: ...
def _resample(
    input: Any, map: tuple[Any, ...], output_shape: Any, options: tuple[Any, ...], /
) -> Any: ...
def _resample_block(
    box: Any,
    input_shape: _Shape,
    map: tuple[Any, ...],
    block_start: tuple[int, ...],
    block_shape: _Shape,
    options: tuple[Any, ...],
    output_shape: _Shape | None = None,
    /,
) -> Any: ...
def _resample_source(
    like: Any,
    input_shape: _Shape,
    map: tuple[Any, ...],
    block_start: tuple[int, ...],
    block_shape: _Shape,
    options: tuple[Any, ...],
    output_shape: _Shape | None = None,
    /,
) -> tuple[tuple[int, ...], tuple[int, ...]]: ...
def _separable_filter(
    is_line: bool,
    input: Any,
    size: Any,
    weights: tuple[NDArray[np.float64], ...] | None,
    derivatives: tuple[NDArray[np.float64], ...] | None,
    join: int,
    output: Any,
    mode: Any,
    cval: complex,
    origin: Any,
    axes: Any,
    /,
) -> Any: ...
def _set_hooks(hooks: object, /) -> None: ...
def _shape_of(input: Any, /) -> tuple[int, ...]: ...
def _spline_filter(input: Any, order: int, output: Any, mode: str, axis: int = ..., /) -> Any: ...
def _use_instruction_set(index: int = ..., /) -> str: ...
