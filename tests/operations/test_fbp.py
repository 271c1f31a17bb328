import numpy as np
import pytest
from scipy import integrate
from skimage.data import shepp_logan_phantom
from skimage.transform import iradon, radon, resize

import gimg
from gimg import _core, tomo

from support import REALS, assert_same, noise

WINDOWS = {
    "ramp": np.ones_like,
    "shepp-logan": np.sinc,
    "cosine": lambda f: np.cos(np.pi * f),
    "hamming": lambda f: 0.54 + 0.46 * np.cos(2 * np.pi * f),
    "hann": lambda f: 0.5 + 0.5 * np.cos(2 * np.pi * f),
}
each_window = pytest.mark.parametrize("window", WINDOWS)


def evenly(count, span=np.pi):
    return np.linspace(0, span, count, endpoint=False)


def filtered(rows, window="ramp", padding="edge"):
    """By a long FFT, with two more widths at each end. Edge padding is far from the wrap."""
    width, size = rows.shape[-1], 2**18
    before = (size - width) // 2
    widths = [(0, 0)] * (rows.ndim - 1) + [(before, size - width - before)]
    padded = np.pad(rows.astype(float), widths, "edge" if padding == "edge" else "constant")
    # A ramp across the padding, which the filter ignores, takes away the step at the wrap.
    padded -= (padded[..., -1:] - padded[..., :1]) * np.arange(size) / size
    f = np.fft.rfftfreq(size)
    result = np.fft.irfft(np.fft.rfft(padded) * f * WINDOWS[window](f))
    return result[..., before - 2 * width : before + 3 * width]


def assert_close(actual, expected, tolerance=1e-5):
    assert actual.shape == expected.shape
    assert abs(actual - expected).max() <= tolerance * abs(expected).max()


def blobs(theta, width, center, shape, spots):
    """The exact sinogram of Gaussians at (y, x) from the axis, and their image."""
    y, x = np.indices(shape) - (np.reshape(shape, (2, 1, 1)) - 1) / 2
    sinogram = image = 0
    for row, column, sigma in spots:
        middle = center + column * np.cos(theta) - row * np.sin(theta)
        offset = np.arange(width) - middle[:, None]
        sinogram += sigma * np.sqrt(2 * np.pi) * np.exp(-(offset**2) / (2 * sigma**2))
        image += np.exp(-((y - row) ** 2 + (x - column) ** 2) / (2 * sigma**2))
    return sinogram, image


@each_window
def test_the_response_to_one_ray(backend, window):
    """One angle has the weight pi."""
    ray = np.eye(1, 9, 4)
    actual = backend.run(tomo.fbp, ray, 0, filter_name=window.upper(), shape=(1, 49))[0]
    expected = [
        2
        * np.pi
        * integrate.quad(lambda f: f * WINDOWS[window](f), 0, 0.5, weight="cos", wvar=w)[0]
        for w in 2 * np.pi * np.arange(-22, 23)
    ]
    assert_close(actual, np.pad(expected, 2), 1e-12)


@pytest.mark.parametrize("padding", ["edge", "zeros"])
@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize(
    "width", [1, 2, 11, 12, 127, 128, 129, 383, 384, 639, 640, 800, 2047, 2048, 2049]
)
def test_rows_of_any_width(backend, rng, width, dtype, padding):
    rows = (50 + rng.random((9, 1, width))).astype(dtype)
    actual = backend.run(tomo.fbp, rows, 0, padding=padding, shape=(1, 5 * width))
    assert actual.dtype == dtype
    expected = np.pi * filtered(rows, padding=padding)
    # Zeros add steps of 50. Those round worst in the longest row that a GPU sums directly.
    with_steps = 3e-5 if width == 639 else 2e-5
    assert abs(actual - expected).max() < (with_steps if padding == "zeros" else 2e-6)


@each_window
@pytest.mark.parametrize("interpolation", ["nearest", "linear", "cubic"])
def test_it_backprojects_the_filtered_rows(backend, rng, window, interpolation):
    sinogram, theta = noise(rng, (7, 20), "float32"), evenly(7)
    geometry = {"pivot": (3, 20.5), "shape": (18, 35)}
    actual = backend.run(
        tomo.fbp, sinogram, theta, interpolation, 6.25, filter_name=window, **geometry
    )
    rows = filtered(sinogram, window)
    assert_close(actual, tomo.backproject(rows, theta, interpolation, 46.25, np.pi / 7, **geometry))


@pytest.mark.usefixtures("instruction_set")
def test_every_instruction_set(rng):
    row = rng.random((1, 70))
    assert_close(tomo.fbp(row, 0, shape=(1, 350)), np.pi * filtered(row))


@each_window
@pytest.mark.parametrize("circle", [True, False])
def test_no_less_accurate_than_iradon(backend, window, circle):
    side, degrees = 64, np.arange(0, 180, 2.0)
    truth = resize(shepp_logan_phantom(), (side, side), anti_aliasing=True)
    seen = np.hypot(*(np.indices(truth.shape) - side // 2)) <= (side // 2 if circle else side)
    sinogram = radon(truth * seen, degrees, circle)
    theirs = iradon(sinogram, degrees, side, window, circle=circle)
    args = sinogram.T, np.radians(degrees), "linear", len(sinogram) // 2
    ours = backend.run(tomo.fbp, *args, pivot=side // 2, shape=side, filter_name=window)
    assert np.linalg.norm((ours - truth)[seen]) <= np.linalg.norm((theirs - truth)[seen]) * 1.0001
    if window == "ramp" and circle:
        ours = backend.run(tomo.fbp, *args, pivot=side // 2, padding="zeros")
        assert_close(ours[seen], theirs[seen], 1e-12)


SCANS = {
    "a half turn": evenly(40),
    "both ends": np.linspace(0, np.pi, 41),
    "a whole turn": evenly(80, 2 * np.pi) - 1,
    "an odd count": evenly(41, 2 * np.pi),
    "three quarters": evenly(60, 1.5 * np.pi),
    "backward": -evenly(40),
    "golden": np.arange(60) * np.pi * (np.sqrt(5) - 1) / 2,
    "dense in part": np.append(evenly(50, 1), 1 + evenly(27, np.pi - 1)),
}


@pytest.mark.parametrize("theta", SCANS.values(), ids=SCANS)
def test_true_units_for_any_scan(backend, theta):
    """The corners too are right, though they leave the detector."""
    sinogram, truth = blobs(theta, 60, 33.4, (48, 52), [(-4, 7, 4), (6, -3, 4)])
    image = backend.run(tomo.fbp, sinogram, theta, center=33.4, shape=truth.shape)
    assert_close(image, truth, 0.015)


def weights_of(theta):
    """A pixel on the axis gets a quarter of a lone ray there, times the angle's weight."""
    rays = np.eye(len(theta))[..., None]
    return 4 * tomo.fbp(rays, theta, padding="zeros")[:, 0, 0]


@pytest.mark.parametrize(
    ("degrees", "shares"),
    [
        ([10], [180]),
        ([0, 90, 180], [45, 90, 45]),
        ([0, 0, 90, 180, 360, 540], [18, 18, 90, 18, 18, 18]),
        ([90, 0, 30, -30], [60, 30, 45, 45]),
        ([0, 10, 20, 30], [45] * 4),  # with a wedge missing
        ([0, 10, 20, 20], [60, 60, 30, 30]),
        ([0, 10, 20, 90, 100, 110], [30] * 6),  # with two
        ([0, 1, 2, 3, 10, 11], np.multiply([5.5, 1, 1, 4, 4, 5.5], 180 / 21)),
    ],
)
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_the_weights_of_angles(degrees, shares, dtype):
    assert_close(weights_of(np.radians(degrees).astype(dtype)), np.radians(shares))


@pytest.mark.parametrize("dropped", [3, 4, 5])
def test_neighbours_stand_in_for_dropped_frames(dropped):
    theta, kept = evenly(300), np.r_[:100, 100 + dropped : 300]
    sinogram, _ = blobs(theta, 60, 29.5, (60, 60), [(-4, 7, 6)])
    assert_close(tomo.fbp(sinogram[kept], theta[kept]), tomo.fbp(sinogram, theta), 1e-3)


def test_edge_padding_leaves_no_bright_ring(backend):
    """The sample is a disc of ones, three times as wide as the detector."""
    sinogram = np.tile(2 * np.sqrt(60**2 - (np.arange(40) - 19.5) ** 2), (30, 1))
    edge, zeros = (
        np.ptp(backend.run(tomo.fbp, sinogram, evenly(30), shape=(1, 40), padding=padding))
        for padding in ("edge", "zeros")
    )
    assert edge < 0.3
    assert zeros > 5


@pytest.mark.parametrize("padding", ["edge", "zeros"])
@pytest.mark.parametrize("count", [120, 121])
def test_half_acquisition(backend, count, padding):
    """If each angle has an opposite, the two halves need not overlap."""
    theta, centers = evenly(count, 2 * np.pi), [6.3, 33, 3 * (count % 2)]
    spots = [(-12, 10, 4), (2, -3, 4), (15, 0, 4)]
    scans = [blobs(theta, 40, center, (64, 64), spots) for center in centers]
    sinograms, truth = np.array([scan[0] for scan in scans], "float32"), scans[0][1]
    images = backend.run(
        tomo.fbp, sinograms, theta, center=centers, shape=64, padding=padding, half_acquisition=True
    )
    for image in images:
        assert_close(image, truth, 0.02)


def disc(angles, width, center, radius):
    """The exact sinogram of a disc of ones about the axis."""
    chords = 2 * np.sqrt(np.maximum(radius**2 - (np.arange(width) - center) ** 2, 0))
    return np.tile(chords, (angles, 1))


@pytest.mark.parametrize("center", [0, 10.2, 24, 39, 63])
def test_a_half_acquisition_is_right_by_default(center):
    """The corners too, which lie more than a width beyond the detector."""
    side = 2 * int(max(center, 63 - center))
    sinogram, radius = (
        disc(360, 64, center, side / 2 - 3),
        np.hypot(*np.indices((side, side)) - (side - 1) / 2),
    )
    image = tomo.fbp(sinogram, evenly(360, 2 * np.pi), center=center, shape=side)
    assert abs(image[radius < side / 2 - 8] - 1).max() < 0.02
    assert abs(image[radius > side * 0.65].mean()) < 0.003


@pytest.mark.parametrize(("center", "most"), [(0.4, 0.5), (0.8, 0.5), (1.3, 0.25), (38.6, 0.5)])
def test_a_short_overlap_leaves_a_small_spot(center, most):
    image = tomo.fbp(disc(120, 40, center, 30), evenly(120, 2 * np.pi), center=center, shape=9)
    assert abs(image - 1).max() < most


@pytest.mark.parametrize(
    ("theta", "center", "is_half"),
    [
        (evenly(72, 2 * np.pi), 7, True),
        (-evenly(72, 2 * np.pi), [9.5, 12], True),
        (evenly(72, 2 * np.pi), [8, 11], False),
        (evenly(72, 2 * np.pi), [3, -1], False),
        (evenly(72, 1.9 * np.pi), 3, False),
        (evenly(72), 3, False),
    ],
)
def test_which_scans_are_taken_for_half_acquisitions(rng, theta, center, is_half):
    stack = rng.random((2, 72, 20))
    expected = tomo.fbp(stack, theta, center=center, half_acquisition=is_half)
    assert_same(tomo.fbp(stack, theta, center=center, half_acquisition=None), expected)


@pytest.mark.parametrize("dtype", REALS)
def test_every_dtype(backend, rng, dtype):
    sinogram, theta = noise(rng, (5, 14), dtype), evenly(5)
    actual = backend.run(tomo.fbp, sinogram, theta)
    assert actual.dtype == tomo.backproject(sinogram, theta).dtype
    assert_close(actual, tomo.backproject(filtered(sinogram), theta, factor=np.pi / 5, shape=14))


@pytest.mark.parametrize("angles", [2, 3])
@pytest.mark.parametrize("width", [700, 4100])
def test_long_rows_at_several_angles(backend, rng, width, angles):
    """A GPU transforms them two at a time."""
    stack, theta = rng.random((2, angles, width), "float32"), evenly(angles)
    centers, shape = np.array([0.3, 0.6]) * width, (3, width)
    actual = backend.run(tomo.fbp, stack, theta, center=centers, shape=shape)
    expected = tomo.backproject(
        filtered(stack), theta, center=centers + 2 * width, shape=shape, factor=np.pi / angles
    )
    assert_close(actual, expected)
    assert_same(actual[1], backend.run(tomo.fbp, stack[1], theta, center=centers[1], shape=shape))


def test_long_rows_of_a_half_acquisition(backend, rng):
    sinogram, theta = rng.random((6, 700), "float32"), evenly(6, 2 * np.pi)
    options = {"center": 90.3, "shape": (3, 1200)}
    with gimg.options(device="cpu"):
        expected = tomo.fbp(sinogram.astype(float), theta, **options)
    assert_close(backend.run(tomo.fbp, sinogram, theta, **options), expected)


@pytest.mark.parametrize("limit", [None, 9000])
def test_each_slice_is_as_it_is_alone(any_backend, rng, limit):
    """The sinograms are a view of a stack of projections."""
    stack = rng.random((12, 2, 3, 16)).astype(">f8").transpose(1, 2, 0, 3)
    theta, centers = evenly(12), rng.uniform(3, 12, (2, 3))
    with gimg.options(memory_limit=limit):
        actual = any_backend.run(tomo.fbp, stack, theta, center=centers)
    assert not limit or any_backend.name == "device" or _core._last_cut()[0] > 1
    for index, center in np.ndenumerate(centers):
        assert_close(actual[index], tomo.fbp(stack[index], theta, center=center), 1e-12)


def test_slices_beyond_the_limit_on_scratch_go_in_batches(rng):
    """Far centers widen the filtered rows to 30 items, or 24 MB for each slice."""
    sinograms, theta = rng.integers(0, 99, (15, 100_000, 8), "int32"), evenly(100_000)
    centers = np.linspace(-8, 15, 15)
    with gimg.options(device="cpu"):
        alone = [tomo.fbp(sinograms[i], theta, center=centers[i], shape=1) for i in (7, 14)]
        assert_close(tomo.fbp(sinograms, theta, center=centers, shape=1)[[7, 14]], np.array(alone))


def test_a_nan_spoils_its_own_slice(backend, rng):
    stack = rng.random((2, 6, 10), "float32")
    stack[0, 2, 3] = np.nan
    backend.take("projector/backward_bundles")
    images = backend.run(tomo.fbp, stack, evenly(6))
    backend.assert_ran("projector/backward_bundles")
    assert np.isnan(images[0]).all()
    assert_close(images[1], tomo.fbp(stack[1], evenly(6)))


def test_out_may_be_the_sinogram(any_backend, rng):
    stack = rng.random((3, 10, 10), "float32")
    expected, out = tomo.fbp(stack, evenly(10)), any_backend.put(stack.copy())
    assert tomo.fbp(out, evenly(10), out=out) is out
    assert_close(any_backend.get(out), expected)


def test_from_a_store_to_a_store(rng):
    zarr = pytest.importorskip("zarr")
    stack, centers = rng.random((5, 6, 10), "float32"), np.linspace(3, 6, 5)
    out = zarr.zeros((5, 10, 10), chunks=(2, 10, 10), dtype="float16")
    with gimg.options(memory_limit=3000, device="cpu"):
        tomo.fbp(zarr.array(stack, chunks=(1, 6, 10)), evenly(6), center=centers, out=out)
    assert_close(out[:], tomo.fbp(stack, evenly(6), center=centers), 1e-3)


def test_nothing_to_filter(backend):
    assert_same(backend.run(tomo.fbp, np.ones((0, 5)), []), np.zeros((5, 5)))
    assert_same(backend.run(tomo.fbp, np.ones((1, 0)), 0, shape=2), np.zeros((2, 2)))
    assert_same(backend.run(tomo.fbp, np.ones((0, 1, 3)), 0), np.zeros((0, 3, 3)))
    assert_same(backend.run(tomo.fbp, np.eye(1, 3), 0, center=2**26), np.zeros((3, 3)))


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"filter_name": "sharp"}, ValueError, "filter_name must be one of 'ramp'"),
        ({"padding": "wrap"}, ValueError, "padding must be one of 'edge'"),
        ({"theta": [0, 1]}, ValueError, "sinogram's 8 rows, not 2"),
        ({"out": np.zeros((8, 5))}, ValueError, "out must have shape"),
        ({"out": np.zeros((5, 5), int)}, TypeError, "out must be float16"),
        ({"half_acquisition": True, "theta": evenly(8)}, ValueError, "a gap of 20[23] degrees"),
        ({"half_acquisition": True, "center": 4.5}, ValueError, "center must be from 0 to 4"),
    ],
)
def test_bad_arguments(arguments, error, message):
    with pytest.raises(error, match=message):
        tomo.fbp(np.ones((8, 5)), **{"theta": evenly(8, 2 * np.pi)} | arguments)


def test_projections_are_told_from_sinograms():
    with pytest.raises(ValueError, match=r"3 rows, not 8.*swapaxes\(0, 1\)"):
        tomo.fbp(np.ones((8, 3, 5)), evenly(8))
