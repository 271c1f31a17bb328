"""Random calls of every public operation: shapes, dtypes, layouts and arguments."""

import math
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

import gimg
from gimg import _core, ndimage, tomo

from support import DTYPES, EMULATED, REALS, assert_equal, misaligned, noise, odd_bytes

MOST_ITEMS, MOST_TAPS = (2500, 60) if EMULATED else (40_000, 200)
BORDERS = ["reflect", "constant", "nearest", "mirror", "wrap"]
SPLINE_MODES = [*BORDERS, "grid-constant", "grid-wrap"]


@dataclass
class Call:
    function: object
    image: np.ndarray
    arguments: dict
    is_exact: bool = True

    def __call__(self, put=lambda array: array):
        return self.function(put(self.image), **self.arguments)

    def __str__(self):
        image = self.image
        return f"{image.dtype.str} {image.shape}, strides {image.strides}: {self.arguments}"


def pick(rng, *choices):
    return choices[rng.integers(len(choices))]


def sides(rng, ndim, most):
    """Their product is spread over every magnitude up to `most`, and unevenly among them."""
    total = most ** max(rng.random(2))
    return tuple(round(total**share) for share in rng.dirichlet(np.ones(ndim)).tolist())


def in_any_layout(rng, array):
    return pick(
        rng,
        lambda: array,
        lambda: array,
        lambda: np.asfortranarray(array),
        lambda: np.flip(array),
        lambda: array.repeat(2, -1)[..., ::2],
        lambda: np.broadcast_to(array[:1], array.shape),
        lambda: array.astype(array.dtype.newbyteorder()),
        lambda: misaligned(array, int(rng.integers(16))),
    )()


def any_image(rng, dtypes=REALS, specials=0.0, least_axes=1, most_items=MOST_ITEMS):
    shape = list(sides(rng, max(pick(rng, 1, 2, 2, 2, 3, 3, 4, 5), least_axes), most_items))
    if rng.random() < 0.2:
        shape[rng.integers(len(shape))] = pick(rng, 0, 1, 1, 1)
    image = noise(rng, shape, pick(rng, *dtypes), pick(rng, 0, specials))
    return in_any_layout(rng, odd_bytes(rng, image) if image.dtype == bool else image)


def with_some_nan(rng, image):
    if image.dtype.kind not in "fc" or rng.random() < 0.6:
        return image
    return np.where(rng.random(image.shape) < 0.01, np.nan, image).astype(image.dtype)


def any_mask(rng, extent):
    mask = rng.random(extent) < pick(rng, 0.3, 0.8, 1)
    mask.flat[rng.integers(mask.size)] = True
    return mask


def any_window(rng, image):
    axes = pick(rng, None, tuple(rng.permutation(image.ndim)[: rng.integers(image.ndim) + 1]))
    extent = sides(rng, image.ndim if axes is None else len(axes), MOST_TAPS)
    origin = [int(rng.integers(side)) - side // 2 for side in extent]
    window = pick(rng, {"size": extent}, {"footprint": any_mask(rng, extent)})
    window["mode"] = pick(rng, pick(rng, *BORDERS), [pick(rng, *BORDERS) for _ in extent])
    window |= {"axes": axes, "origin": pick(rng, 0, origin)}
    return window | {"cval": pick(rng, 0, 1, 100), "output": pick(rng, None, pick(rng, *REALS))}


def rank_filter(rng, function):
    image = any_image(rng, specials=0.1)
    arguments = any_window(rng, image) | {"nan_policy": pick(rng, "largest", "omit", "propagate")}
    if function is ndimage.rank_filter:
        arguments["rank"] = pick(rng, 0, -1)
    if function is ndimage.percentile_filter:
        arguments["percentile"] = rng.uniform(-100, 100)
    return Call(function, image, arguments)


def min_max_filter(rng, function):
    image = any_image(rng, specials=0.1)
    return Call(function, image, any_window(rng, image))


def line_filter(rng, function):
    image, (size,) = any_image(rng, specials=0.1), sides(rng, 1, 3000)
    arguments = {"size": size, "axis": rng.integers(image.ndim), "mode": pick(rng, *BORDERS)}
    return Call(function, image, arguments | {"origin": rng.integers(size) - size // 2})


def grey_morphology(rng, function):
    call = min_max_filter(rng, function)
    if "footprint" in call.arguments and rng.random() < 0.6:
        call.arguments["structure"] = rng.integers(
            -240, 240, call.arguments["footprint"].shape
        ) / pick(rng, 1, 8)
    return call


def correlation(rng, function):
    image = with_some_nan(rng, any_image(rng, DTYPES))
    is_line = function.__name__.endswith("1d")
    extent = sides(rng, 1 if is_line else image.ndim, MOST_TAPS)
    weights = rng.dirichlet(np.ones(math.prod(extent))).reshape(extent) * any_mask(rng, extent)
    arguments = {"weights": weights, "mode": pick(rng, *BORDERS), "cval": pick(rng, 0, 1)}
    return Call(
        function, image, arguments | ({"axis": rng.integers(image.ndim)} if is_line else {}), False
    )


def named_weights(rng, function):
    name = function.__name__
    image = with_some_nan(rng, any_image(rng, REALS if "magnitude" in name else DTYPES))
    count = 1 if name.endswith("1d") else image.ndim
    arguments = {"mode": [pick(rng, *BORDERS) for _ in range(count)]}
    if name.startswith("uniform"):
        arguments["size"] = sides(rng, count, 3000)
    elif name.startswith("gaussian"):
        arguments["sigma"] = rng.uniform(0.8, 1 + 8 / count**2, count)
    elif name.startswith("generic"):
        arguments["derivative2" if "laplace" in name else "derivative"] = ndimage.prewitt
    if name.endswith("1d"):
        arguments = {key: value[0] for key, value in arguments.items()}
    if name.endswith("1d") or name in ("sobel", "prewitt"):
        arguments["axis"] = rng.integers(image.ndim)
    return Call(function, image, arguments | {"cval": pick(rng, 0, 1)}, False)


def any_truths(rng):
    image = any_image(rng, specials=0.1)
    is_true = rng.random(image.shape) < pick(rng, 0.05, 0.6, 0.95)
    return in_any_layout(rng, np.where(is_true, image, np.zeros_like(image)))


def binary_morphology(rng, function):
    image, name = any_truths(rng), function.__name__
    window = any_window(rng, image)
    structure = window["footprint"] if "footprint" in window else np.ones(window["size"])
    if name == "binary_hit_or_miss":
        return Call(function, image, {"structure1": structure, "axes": window["axes"]})
    arguments = {"structure": structure, "axes": window["axes"], "origin": window["origin"]}
    if name != "binary_fill_holes":
        arguments["mask"] = pick(rng, None, in_any_layout(rng, rng.random(image.shape) < 0.6))
        arguments["border_value"] = pick(rng, 0, 1)
    if name == "binary_propagation":
        structure[tuple(np.array(structure.shape) // 2 + window["origin"])] = True
    elif name != "binary_fill_holes":
        arguments["iterations"] = pick(rng, 1, 1, 2, 3)
    return Call(function, image, arguments)


def label(rng, function):
    image = any_truths(rng)
    half = any_mask(rng, (3,) * image.ndim)
    arguments = {"structure": pick(rng, None, half | np.flip(half))}
    arguments["output"] = pick(rng, None, "uint16", "int64")
    return Call(lambda placed, **given: function(placed, **given)[0], image, arguments)


def median_object(rng, kind):
    image = any_image(rng, specials=0.1, least_axes=2)
    extent = tuple(side | 1 for side in sides(rng, pick(rng, 2, image.ndim), MOST_TAPS // 2))
    arguments = {
        "footprint": pick(rng, extent, any_mask(rng, extent), pick(rng, 3, 5, 7)),
        "mode": pick(rng, *BORDERS),
        "threshold": pick(rng, None, 0, 40.5),
        "abs_diff": pick(rng, False, True),
        "nan_policy": pick(rng, "largest", "omit", "propagate"),
    }
    return Call(lambda placed, **given: kind(image.shape, **given)(placed), image, arguments)


def inf_convolution(rng, function):
    image, is_min = any_image(rng, specials=0.1), pick(rng, True, False)
    extent = pick(rng, sides(rng, image.ndim, MOST_TAPS), (1, 1, 1, 3, 3)[-image.ndim :])
    weights = pick(rng, 0, 2, rng.integers(-20, 20, extent))
    arguments = {
        "kernel": np.where(any_mask(rng, extent), weights, np.inf if is_min else -np.inf),
        "niter": pick(rng, 0, 1, 1, 1, 2, 5),
        "periodic": tuple(rng.random(image.ndim) < 0.3),
        "upper_saturation": pick(rng, None, None, 1),
        "mix_is_min": is_min,
    }
    return Call(function, image, arguments)


def pad(rng, function):
    image = any_image(rng, DTYPES, 0.1)
    arguments = {
        "pad_width": rng.integers(0, sides(rng, image.ndim, 100), (2, image.ndim), endpoint=True).T,
        "mode": pick(rng, "constant", "edge", "reflect", "symmetric", "wrap"),
        "constant_values": rng.integers(0, 2, (image.ndim, 2)),
    }
    return Call(function, image, arguments)


def gather(rng, kind):
    image = any_image(rng, DTYPES, 0.1, least_axes=2)
    counts = sides(rng, image.ndim, MOST_ITEMS)
    indices = tuple(map(rng.integers, [0] * image.ndim, np.maximum(image.shape, 1), counts))
    arguments = {"pad_width": indices, "mode": "edge"}
    return Call(lambda placed, **given: kind(image.shape, **given)(placed), image, arguments)


def any_matrix(rng, shape):
    ndim = len(shape)
    matrix = np.eye(ndim + 1)
    matrix[:-1, :-1] = pick(
        rng,
        np.eye(ndim),
        rng.permutation(np.eye(ndim)),
        np.diag(rng.uniform(-2, 2, ndim)),
        np.eye(ndim) + rng.normal(0, 0.3, (ndim, ndim)),
    )
    centre = np.array(shape) / 2
    matrix[:-1, -1] = centre - matrix[:-1, :-1] @ centre + pick(rng, 0, rng.normal(0, 3, ndim))
    return matrix


def affordable_order(rng, image, orders):
    return pick(rng, *(order for order in orders if (order + 1) ** image.ndim <= 256))


def affine_transformation(rng, function):
    image = any_image(rng, DTYPES, most_items=MOST_ITEMS // 3)
    matrices = [any_matrix(rng, image.shape) for _ in range(3)]
    names = {0: ["nearest"], 1: ["linear"], 3: ["cubic", "spline"]}
    order = affordable_order(rng, image, names)
    arguments = {
        "transformation_matrix": pick(rng, *matrices, np.array(matrices)),
        "output_shape": pick(rng, None, sides(rng, image.ndim, MOST_ITEMS // 3)),
        "interpolation": pick(rng, *names[order]),
        "mode": pick(rng, *BORDERS),
        "border_value": pick(rng, 0, 1),
    }
    return Call(function, image, arguments, order == 0)


def interpolation(rng, function):
    image = any_image(rng, DTYPES, 0, 1 + (function is ndimage.rotate), MOST_ITEMS // 3)
    image = with_some_nan(rng, image)
    ndim, order = image.ndim, affordable_order(rng, image, range(6))
    out_shape = sides(rng, rng.integers(1, 4), MOST_ITEMS // 3)
    arguments = {
        ndimage.affine_transform: {"matrix": any_matrix(rng, image.shape)},
        ndimage.map_coordinates: {
            "coordinates": np.array([rng.uniform(-3, n + 2, out_shape) for n in image.shape])
        },
        ndimage.rotate: {
            "angle": pick(rng, 90, 45, rng.uniform(-360, 360)),
            "axes": rng.permutation(ndim)[:2],
            "reshape": max(image.shape) < 60 and pick(rng, False, True),
        },
        ndimage.shift: {"shift": rng.normal(0, 4, ndim).round(pick(rng, 0, 5))},
        ndimage.zoom: {"zoom": rng.uniform(0.2, 2, ndim)},
    }[function]
    arguments |= {"order": order, "mode": pick(rng, *SPLINE_MODES), "cval": pick(rng, 0, 1)}
    arguments |= {"prefilter": pick(rng, True, True, False)}
    if image.dtype.kind != "c":
        arguments["output"] = pick(rng, None, "float32", pick(rng, *REALS[1:]))
    return Call(function, image, arguments, order == 0)


def spline_filter(rng, function):
    image = with_some_nan(rng, any_image(rng, DTYPES))
    outputs = ("complex64", "complex128") if image.dtype.kind == "c" else ("float32", "float64")
    arguments = {"order": rng.integers(2, 6), "mode": pick(rng, *SPLINE_MODES)}
    if function is ndimage.spline_filter1d:
        arguments["axis"] = rng.integers(image.ndim)
    return Call(function, image, arguments | {"output": pick(rng, *outputs)}, False)


def any_turns(rng, count):
    theta = [pick(rng, rng.uniform(-7, 7), rng.integers(8) * np.pi / 4) for _ in range(count)]
    return {"theta": theta, "center": pick(rng, None, tuple(rng.uniform(-2, 20, 2)))}


def rotation(rng, function):
    image = any_image(rng, DTYPES, 0, 2, MOST_ITEMS // 3)
    name, scale = pick(rng, "nearest", "linear", "cubic"), pick(rng, 1, rng.uniform(0.3, 3))
    arguments = any_turns(rng, 3) | {"interpolation": name, "scale": scale}
    return Call(function, image, arguments, name == "nearest")


def projector(rng, function):
    image = any_image(rng, REALS, 0, 2, MOST_ITEMS // 3)
    stack, forward = image.shape[:-2], function is tomo.project
    if forward:
        size = {"width": pick(rng, None, rng.integers(40))}
    else:  # the default result is a square for each sinogram
        width = math.isqrt(MOST_ITEMS // max(math.prod(stack), 1))
        image, size = image[..., :20, :width], {"shape": pick(rng, None, sides(rng, 2, width**2))}
    turns = any_turns(rng, 3 if forward else image.shape[-2])
    arguments = {
        "theta": turns["theta"],
        "interpolation": pick(rng, "nearest", "linear", "cubic"),
        "center": pick(rng, None, rng.uniform(-2, 20), rng.uniform(-2, 20, stack)),
        "pivot": turns["center"],
    }
    if function is tomo.fbp:
        arguments["filter_name"] = pick(rng, "ramp", "shepp-logan", "cosine", "hamming", "hann")
        arguments["padding"] = pick(rng, "edge", "zeros")
    return Call(function, image, arguments | size, False)


def coverage(rng, function):
    image = any_image(rng, least_axes=2)
    return Call(lambda _, **given: function(image.shape, **given), image, any_turns(rng, 5))


def quantiles(rng, function):
    image = any_image(rng, specials=0.05)
    axis = pick(rng, 0, -1, tuple(rng.permutation(image.ndim)[: rng.integers(image.ndim) + 1]))
    arguments = {"axis": axis, "keepdims": pick(rng, False, True)}
    if "median" not in function.__name__:
        arguments["q"] = pick(rng, rng.random(), rng.random(rng.integers(1, 5)))
        arguments["method"] = pick(rng, "linear", "lower", "higher", "midpoint", "nearest")
    return Call(function, image, arguments)


def stripes(rng, function):
    return Call(function, any_image(rng, REALS, 0.1, 2), {"size": sides(rng, 1, MOST_TAPS)[0]})


def _named(maker, module, names):
    return {f"{module.__name__}.{name}": (maker, getattr(module, name)) for name in names.split()}


MAKERS = {
    **_named(median_object, gimg, "MedianFilter"),
    **_named(inf_convolution, gimg, "inf_convolution"),
    **_named(pad, gimg, "pad"),
    **_named(gather, gimg, "Padding"),
    **_named(affine_transformation, gimg, "affine_transformation"),
    **_named(quantiles, gimg, "median nanmedian percentile nanquantile"),
    **_named(rank_filter, ndimage, "median_filter rank_filter percentile_filter"),
    **_named(min_max_filter, ndimage, "minimum_filter maximum_filter"),
    **_named(line_filter, ndimage, "minimum_filter1d maximum_filter1d"),
    **_named(grey_morphology, ndimage, "grey_erosion grey_dilation grey_opening grey_closing"),
    **_named(grey_morphology, ndimage, "morphological_gradient morphological_laplace"),
    **_named(grey_morphology, ndimage, "white_tophat black_tophat"),
    **_named(correlation, ndimage, "correlate convolve correlate1d convolve1d"),
    **_named(named_weights, ndimage, "uniform_filter uniform_filter1d sobel prewitt laplace"),
    **_named(named_weights, ndimage, "gaussian_filter gaussian_filter1d gaussian_laplace"),
    **_named(named_weights, ndimage, "gaussian_gradient_magnitude"),
    **_named(named_weights, ndimage, "generic_laplace generic_gradient_magnitude"),
    **_named(binary_morphology, ndimage, "binary_erosion binary_dilation binary_hit_or_miss"),
    **_named(binary_morphology, ndimage, "binary_opening binary_closing"),
    **_named(binary_morphology, ndimage, "binary_propagation binary_fill_holes"),
    **_named(label, ndimage, "label"),
    **_named(interpolation, ndimage, "affine_transform map_coordinates rotate shift zoom"),
    **_named(spline_filter, ndimage, "spline_filter spline_filter1d"),
    **_named(stripes, tomo, "remove_stripes"),
    **_named(rotation, tomo, "rotate"),
    **_named(projector, tomo, "project backproject project_adjoint fbp"),
    **_named(coverage, tomo, "coverage"),
}


# These need their arrays whole, and these take no image.
UNCUT = {f"gimg.ndimage.{name}" for name in ("binary_propagation", "binary_fill_holes", "label")}
IMAGELESS = {f"gimg.ndimage.{name}" for name in ("generate_binary_structure", "iterate_structure")}


def random_calls(rng, name, count):
    maker, function = MAKERS[name]
    return (maker(rng, function) for _ in range(count))


def outcome(call, *args, **options):
    """The result, or the words of a refusal."""
    try:
        with gimg.options(**options):
            return _core._read_to_host(call(*args), "the result")
    except (TypeError, ValueError, MemoryError) as error:
        return repr(error)


def largest(array):
    return np.max(abs(array.astype(complex)), initial=1, where=np.isfinite(array))


def assert_agree(call, actual, expected):
    if call.is_exact or isinstance(expected, str):
        assert_equal(actual, expected)
        return
    assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype)
    dtype = expected.real.dtype
    share = 1e-11 if dtype.itemsize == 8 or dtype.name.endswith("int32") else 2e-5
    share += 2**-10 * (dtype == np.float16)
    tolerance = share * max(largest(call.image), largest(expected)) + (dtype.kind != "f")
    np.testing.assert_allclose(actual.astype(complex), expected.astype(complex), 0, tolerance)


@contextmanager
def blaming(*culprits):
    try:
        yield
    except Exception as error:
        error.add_note(", ".join(map(str, culprits)))
        raise


def has_items(result):
    return not isinstance(result, str) and result.size > 0
