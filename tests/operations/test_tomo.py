import functools

import numpy as np
import pytest
from scipy.sparse.linalg import LinearOperator, lsqr
from skimage.data import shepp_logan_phantom
from skimage.transform import radon, resize

import gimg
from gimg import _core, tomo

from stand_in import needs_stand_in, setting
from support import REALS, assert_same, forcing, noise, to_device
from tomo_answers import INTERPOLATIONS, backprojected, projected, rotated, transposed

# At 30 and 45 degrees, many coordinates lie within rounding of a tie.
THETA = np.append([0, 1e-9, 0.1, 1.2, 2.4, 4, 5.5], np.pi / np.array([6, 4, 2, 1, -2]))
each_interpolation = pytest.mark.parametrize("interpolation", INTERPOLATIONS)


def assert_close(actual, expected, dtype):
    assert (actual.dtype, actual.shape) == (dtype, expected.shape)
    tolerance = {"float16": 1e-3, "float32": 1e-6, "float64": 1e-12}[dtype]
    assert np.abs(actual - expected).max() <= tolerance * np.abs(expected).max()


@each_interpolation
def test_rotate(backend, rng, interpolation):
    frames = noise(rng, (2, 21, 34), "float32")
    for center, scale in (None, 1), (9, 1.7), ((4.25, 30), 0.6):
        actual = backend.run(tomo.rotate, frames, THETA, interpolation, scale, center)
        expected = [[rotated(f, a, interpolation, center, scale) for f in frames] for a in THETA]
        assert_close(actual, np.array(expected), "float32")


@each_interpolation
@pytest.mark.parametrize("dtype", ["uint8", "int32", "float32", "complex128"])
def test_quarter_turns_are_exact(backend, rng, interpolation, dtype):
    image = noise(rng, (18, 18), dtype, specials=0.1)
    for turns in range(-5, 6):
        actual = backend.run(tomo.rotate, image, turns * np.pi / 2, interpolation)
        assert_same(actual, np.rot90(image, turns))


def test_rotate_in_place(any_backend, rng):
    image = noise(rng, (20, 20), "uint16")
    out = any_backend.put(image.copy())
    assert tomo.rotate(out, np.radians(270), "nn", out=out) is out
    assert_same(any_backend.get(out), np.rot90(image, 3))


@pytest.mark.parametrize(("shape", "center"), [((33, 33), None), ((20, 50), None), ((16, 31), 8)])
def test_coverage(backend, shape, center):
    expected = sum(rotated(np.ones(shape), angle, "nearest", center) for angle in THETA)
    assert_same(tomo.coverage(shape, backend.put(THETA), center), expected.astype("int32"))


# The image's shape, the detector's width, the center and the pivot.
each_geometry = pytest.mark.parametrize(
    ("shape", "width", "center", "pivot"),
    [
        ((1, 1), 1, None, None),
        ((7, 40), 40, 3, 3),
        ((32, 32), 32, None, None),
        ((33, 31), 50, None, None),
        ((70, 9), 21, 17.25, None),
        ((20, 20), 60, -30.5, (-40, 61.7)),
        ((128, 128), 128, 64, 64),
        ((131, 140), 135, 99, (70.3, 60)),
    ],
)
each_float = pytest.mark.parametrize("dtype", ["float32", "float64"])
BACKWARD = [(tomo.backproject, backprojected), (tomo.project_adjoint, transposed)]
each_backward = pytest.mark.parametrize(("function", "reference"), BACKWARD)
each_projector = pytest.mark.parametrize(
    ("function", "reference"), [(tomo.project, projected), *BACKWARD]
)


@each_float
@each_interpolation
@each_geometry
def test_project(backend, rng, shape, width, center, pivot, dtype, interpolation):
    image, args = noise(rng, shape, dtype), (THETA, interpolation, center)
    actual = backend.run(tomo.project, image, *args, pivot=pivot, width=width)
    backend.assert_ran("projector/tiles" if shape[0] > 7 else "projector/general")
    assert_close(actual, projected(image, *args, pivot=pivot, width=width), dtype)


@each_float
@each_backward
@each_interpolation
@each_geometry
def test_backward(
    backend, rng, function, reference, shape, width, center, pivot, dtype, interpolation
):
    sinogram, args = noise(rng, (THETA.size, width), dtype), (THETA, interpolation, center)
    actual = backend.run(function, sinogram, *args, pivot=pivot, shape=shape)
    backend.assert_ran("projector/backward_slices")
    assert_close(actual, reference(sinogram, *args, pivot=pivot, shape=shape), dtype)


@each_float
@each_backward
@each_interpolation
@pytest.mark.parametrize("algorithm", ["projector/backward_bundles", "projector/general"])
def test_the_other_algorithms(backend, rng, function, reference, dtype, interpolation, algorithm):
    """The last bundle is not full, and nor is the last staging of angles."""
    theta = np.append(THETA, THETA[:5] + 0.4)
    stack, args = noise(rng, (5, theta.size, 30), dtype), (theta, interpolation, 12)
    backend.take(algorithm)
    actual = backend.run(function, stack, *args, shape=(9, 34))
    backend.assert_ran(algorithm)
    expected = [reference(each, *args, shape=(9, 34)) for each in stack]
    assert_close(actual, np.array(expected), dtype)


@pytest.mark.usefixtures("gpu")
@pytest.mark.parametrize("slices", [7, 8, 9])
@pytest.mark.parametrize("angles", [31, 32, 33, 70])
def test_bundles_on_a_gpu_have_the_bits_of_their_slices(rng, slices, angles):
    """A staging has 32 angles. These go back and forth between the four quarters of a turn."""
    stack = to_device(noise(rng, (slices, angles, 40), "float32"))
    theta = rng.uniform(-7, 7, angles)
    with forcing("projector/general"):
        expected = tomo.backproject(stack, theta, shape=(35, 34)).get()
    results = []
    for algorithm in "backward_slices", "backward_bundles", "wide_bundles":
        with forcing(f"projector/{algorithm}"):
            results.append(tomo.backproject(stack, theta, shape=(35, 34)).get())
        assert _core._last_algorithm() == f"projector/{algorithm}"
        assert_same(results[-1], results[0])
    assert_close(results[0], expected, "float32")


@pytest.mark.parametrize("function", [tomo.backproject, tomo.project_adjoint, tomo.fbp])
@each_interpolation
def test_a_bundle_on_the_cpu_has_the_bits_of_its_slices(
    instruction_set, rng, function, interpolation
):
    """A bundle has 8 slices, and its tile 16 x 32 pixels."""
    for slices, shape in (3, (15, 31)), (8, (16, 32)), (11, (17, 33)):
        stack = noise(rng, (slices, THETA.size, 30), "float64")
        stack[1, 0, 12], stack[2, 9, 7] = np.nan, np.inf  # at angles that give some taps no weight
        apply = functools.partial(function, theta=THETA, interpolation=interpolation, shape=shape)
        expected = np.array([apply(each, center=12.5) for each in stack])
        np.testing.assert_array_equal(apply(stack, center=12.5), expected)
        assert _core._last_algorithm() == "projector/cpu_bundles"


@each_interpolation
def test_a_projection_sums_a_rotation(backend, rng, interpolation):
    """This holds if nothing turns out of the frame."""
    image = np.pad(noise(rng, (12, 14), "float64"), 12)
    actual = backend.run(tomo.project, image, THETA, interpolation, 19, pivot=(17.5, 19))
    expected = [rotated(image, -angle, interpolation, (17.5, 19)).sum(0) for angle in THETA]
    assert_close(actual, np.array(expected), "float64")


@each_interpolation
def test_no_ray_is_dropped(backend, interpolation):
    sums = backend.run(tomo.project, np.ones((16, 64)), [0, np.pi / 2], interpolation).sum(1)
    assert_same(sums, np.array([1024.0, 1024.0]))
    for function, _ in BACKWARD:
        args = np.ones((1, 128)), [np.pi], interpolation, 100
        assert backend.run(function, *args, pivot=100)[50, 100] == 1
        assert backend.run(function, *args)[50, 100] == 1


def test_the_image_is_centred_on_the_axis(backend):
    sinogram, theta = np.zeros((30, 128)), np.linspace(0, np.pi, 30, endpoint=False)
    sinogram[:, 80] = 1
    image = backend.run(tomo.backproject, sinogram, theta, center=80)
    assert np.argwhere(image > 0.9 * image.max()).tolist() == [
        [63, 63],
        [63, 64],
        [64, 63],
        [64, 64],
    ]
    image = backend.run(tomo.backproject, sinogram, theta, center=80, pivot=(20, 90))
    assert np.unravel_index(image.argmax(), image.shape) == (20, 90)


@pytest.mark.usefixtures("gpu")
@pytest.mark.parametrize("function", [tomo.backproject, tomo.fbp])
def test_a_host_stack_is_cut_into_bundles_while_they_fit(rng, function):
    stack, options = rng.random((10, 1, 30), "float32"), {"theta": 0.3, "shape": (520, 512)}
    expected = function(to_device(stack), **options).get()
    for limit, blocks in (None, 3), (2**21, 10):
        with gimg.options(device="cuda", memory_limit=limit):
            assert_same(function(stack, **options), expected)
        assert _core._last_cut()[0] == blocks


@each_projector
@pytest.mark.parametrize("shape", [(2, 3), (3,), (2, 1), (1, 1)])
@pytest.mark.parametrize("limit", [None, 5000])
def test_a_center_for_each_slice(any_backend, rng, function, reference, shape, limit):
    stack, centers = (
        rng.random((2, 3, THETA.size, 12)).astype(">f8"),
        rng.uniform(2, 9, shape[::-1]).T,
    )
    if function is not tomo.project:
        any_backend.take("projector/backward_bundles")  # which is legal only for equal centers
    with gimg.options(memory_limit=limit):
        actual = any_backend.run(function, stack, THETA, center=any_backend.put(centers))
    assert not limit or any_backend.name == "device" or _core._last_cut()[0] > 1
    expected = [
        reference(stack[index], THETA, "linear", center)
        for index, center in np.ndenumerate(np.broadcast_to(centers, (2, 3)))
    ]
    assert_close(actual, np.reshape(expected, actual.shape), "float64")


@each_float
@each_interpolation
def test_the_dot_product(backend, rng, interpolation, dtype):
    for _ in range(6):
        *shape, width = rng.integers(1, 50, 3)
        theta = np.append(rng.uniform(-7, 7, 3), rng.integers(0, 24, 3) * np.pi / 12)
        geometry = {"center": rng.integers(2 * width) / 2, "pivot": rng.integers(0, 40, 2) / 2}
        x, y = rng.random(shape).astype(dtype), rng.random((6, width)).astype(dtype)
        forward = backend.run(tomo.project, x, theta, interpolation, width=width, **geometry)
        back = backend.run(tomo.project_adjoint, y, theta, interpolation, shape=shape, **geometry)
        assert np.vdot(forward.astype(float), y) == pytest.approx(
            np.vdot(x, back.astype(float)), 1e-6 if dtype == "float32" else 1e-13
        )


def test_a_far_axis(backend, rng):
    """Only the part of a ray that is in the image takes any time."""
    image, far = noise(rng, (9, 11), "float64"), 2**26 - 20
    sums = backend.run(tomo.project, image, [0, np.pi], center=5, pivot=(far, 5))
    assert_close(sums, np.array([image.sum(0), image.sum(0)[::-1]]), "float64")
    for function, _ in BACKWARD:
        actual = backend.run(function, sums[:1], 0, center=far, pivot=(-far, far))
        assert_same(actual, np.tile(sums[0], (11, 1)))
        assert not backend.run(function, sums[:1], 1, center=far).any()


@pytest.mark.parametrize("shape", [5, [5], (5, 5), (2, 5, 5)])
def test_the_forms_of_shape(shape):
    assert tomo.backproject(np.ones((2, 1, 9)), 0, shape=shape).shape == (2, 5, 5)


def test_sums_of_float16_do_not_overflow(backend):
    image = np.full((512, 16), 200, "float16")
    assert_same(backend.run(tomo.project, image, 0), np.full((1, 16), 102400, "float32"))
    for function, _ in BACKWARD:
        assert_same(
            backend.run(function, image, np.zeros(512)), np.full((16, 16), 102400, "float32")
        )


def test_project_at_so_many_angles_that_warps_take_several(backend, rng):
    image, theta = noise(rng, (8, 3), "float32"), np.tile(THETA, 2135)
    expected = np.tile(projected(image, THETA), (2135, 1))
    assert_close(backend.run(tomo.project, image, theta), expected, "float32")


@each_projector
@pytest.mark.parametrize("dtype", REALS)
def test_stacks_of_every_dtype(backend, rng, function, reference, dtype):
    stack, theta = noise(rng, (2, 3, 9, 12), dtype), THETA[:9]
    expected = np.array([[reference(each, theta) for each in row] for row in stack])
    wide = "float32" if stack.itemsize <= 2 else "float64"
    actual = backend.run(function, stack, backend.put(theta))
    assert_close(actual, expected, dtype if dtype in ("float32", "float64") else wide)


def test_partial_sums_beyond_the_scratch_limit_go_in_batches(backend, rng):
    # Each angle takes 24 MB of them, so the batches are two angles and one.
    stack, theta = noise(rng, (2, 8, 20000), "float64"), [0, 1e-4, np.pi]
    padded = np.pad(stack, ((0, 0), (4, 4), (0, 0)))
    expected = [[rotated(image, -angle).sum(0) for angle in theta] for image in padded]
    assert np.abs(backend.run(tomo.project, stack, theta) - expected).max() < 1e-8


def test_long_sums_stay_accurate(backend):
    tenths = np.full((4000, 8), 0.1, np.float32)
    total = 4000 * float(tenths[0, 0])
    assert_close(backend.run(tomo.project, tenths, 0), np.full((1, 8), total), "float32")
    actual = backend.run(tomo.backproject, tenths, np.zeros(4000))
    assert_close(actual, np.full((8, 8), total), "float32")


@each_interpolation
def test_taps_of_weight_zero_spread_nothing(backend, rng, interpolation):
    image = rng.integers(0, 99, (20, 20)).astype("float32")
    image[3, 4], image[8, 12], image[15, 0] = np.nan, np.inf, -np.inf
    sums = np.array([image.sum(axis=0), image.sum(axis=1)[::-1]])
    assert_same(backend.run(tomo.project, image, [0, np.pi / 2], interpolation), sums)
    for function, _ in BACKWARD:
        assert_same(backend.run(function, sums[:1], 0, interpolation), np.tile(sums[0], (20, 1)))


@each_backward
@pytest.mark.parametrize("dtype", ["float16", "float32", ">f8"])
def test_adding_in_place(any_backend, rng, function, reference, dtype):
    sinogram, start = (
        noise(rng, (THETA.size, 20), "float32"),
        noise(rng, (20, 20), dtype).astype(dtype).T,
    )
    expected = start - 0.25 * reference(sinogram, THETA)
    add_to = any_backend.put(start)
    assert function(any_backend.put(sinogram), THETA, factor=-0.25, add_to=add_to) is add_to
    name = start.dtype.name
    assert_close(any_backend.get(add_to).astype(name), expected, name)


def test_empty_arrays(backend):
    assert_same(backend.run(tomo.project, np.ones((0, 5)), [1, 2]), np.zeros((2, 5)))
    assert_same(backend.run(tomo.project, np.ones((9, 5)), []), np.zeros((0, 5)))
    assert_same(backend.run(tomo.backproject, np.ones((0, 5)), []), np.zeros((5, 5)))
    assert_same(backend.run(tomo.project, np.ones((9, 0)), 1, width=3), np.zeros((1, 3)))
    assert_same(backend.run(tomo.project, np.ones((0, 9, 5)), 1, center=[]), np.zeros((0, 1, 5)))
    assert_same(backend.run(tomo.project_adjoint, np.ones((1, 0)), 1, shape=3), np.zeros((3, 3)))
    assert_same(backend.run(tomo.rotate, np.ones((3, 5)), []), np.zeros((0, 3, 5)))
    assert_same(tomo.coverage((2, 3, 5), []), np.zeros((2, 3, 5), "int32"))


def phantom(side):
    return resize(shepp_logan_phantom(), (side, side), anti_aliasing=True)


def test_project_is_scikit_images_radon(backend):
    image, degrees = np.pad(phantom(56), 4), np.arange(0, 180, 7.5)
    actual = backend.run(tomo.project, image, np.radians(degrees), center=32, pivot=32)
    assert_close(actual, radon(image, degrees).T, "float64")


@pytest.mark.parametrize("method", ["SIRT", "MLEM"])
def test_iterations_recover_a_phantom(backend, method):
    """Some rays miss the image."""
    truth, theta = phantom(24).astype("float32"), np.linspace(0, np.pi, 24, endpoint=False)
    project = functools.partial(backend.run, tomo.project, center=20.5, width=36)
    backproject = functools.partial(backend.run, tomo.backproject, center=20.5, shape=24)
    measured = projected(truth, theta, "linear", 20.5, width=36).astype("float32")
    lengths = np.maximum(project(np.ones_like(truth), theta), 1)
    counts = np.maximum(backproject(np.ones_like(measured), theta), 1)
    image = np.full_like(truth, 0.1)
    for _ in range(40):
        estimate = project(image, theta)
        if method == "SIRT":
            image += backproject((measured - estimate) / lengths, theta) / counts
            image = np.maximum(image, 0)
        else:
            ratio = measured / np.maximum(estimate, 1e-9)
            image *= backproject(ratio, theta) / counts
    assert np.linalg.norm(image - truth) < 0.15 * np.linalg.norm(truth)


def test_conjugate_gradients_converge(backend, rng):
    truth, theta = rng.random((6, 6)), np.linspace(0, np.pi, 12, endpoint=False)

    def forward(x):
        return backend.run(tomo.project, x.reshape(6, 6), theta, center=5.3, width=10)

    def backward(y):
        return backend.run(tomo.project_adjoint, y.reshape(12, 10), theta, center=5.3, shape=6)

    operator = LinearOperator((120, 36), forward, backward, dtype=float)
    found = lsqr(operator, forward(truth).ravel(), atol=1e-12, btol=1e-12, iter_lim=100)[0]
    assert abs(found - truth.ravel()).max() < 1e-7


IMAGE = np.zeros((2, 4))


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: tomo.rotate(IMAGE[0], 1), ValueError, "image must have at least 2 axes, not 1"),
        (lambda: tomo.rotate(IMAGE, [1, np.nan]), ValueError, "theta must be finite"),
        (lambda: tomo.rotate(IMAGE, [[1]]), ValueError, "theta must have at most one axis"),
        (lambda: tomo.rotate(IMAGE, 1j), TypeError, "theta must be real"),
        (lambda: tomo.rotate(IMAGE, 1, "spline"), ValueError, "interpolation must be one of"),
        (lambda: tomo.rotate(IMAGE, 1, scale=0), ValueError, "scale must be positive"),
        (lambda: tomo.rotate(IMAGE, 1, center=(1, 2, 3)), ValueError, "center must be one number"),
        (lambda: tomo.rotate(IMAGE, [1], out=IMAGE), ValueError, r"out must have shape \(1, 2, 4"),
        (lambda: tomo.rotate(np.zeros((1,) * 8), [1]), ValueError, "9 axes"),
        (lambda: tomo.coverage(5, 1), ValueError, "shape must have at least 2 axes"),
        (lambda: tomo.coverage((1, 2**50), 1), ValueError, r"limited to 2\*\*26"),
        (lambda: tomo.project(IMAGE * 1j, 1), TypeError, "image"),
        (lambda: tomo.project(IMAGE, 1, center=1e30), ValueError, r"within 2\*\*26"),
        (lambda: tomo.project(np.zeros((0, 2**27)), 1), ValueError, r"limited to 2\*\*26"),
        (
            lambda: tomo.project(IMAGE, 1, center=(1, 2)),
            ValueError,
            r"\(\), not \(2,\).*pass pivot",
        ),
        (lambda: tomo.project([IMAGE] * 2, 1, center=[1] * 3), ValueError, r"\(2,\), not \(3,\)"),
        (
            lambda: tomo.project([IMAGE] * 2, 1, center=[1, np.nan]),
            ValueError,
            "center must be fin",
        ),
        (lambda: tomo.project(IMAGE, 1, pivot=[1] * 3), ValueError, "pivot must be one number or"),
        (lambda: tomo.project(IMAGE, 1, width=-1), ValueError, "width must be"),
        (lambda: tomo.project(IMAGE, 1, width=2**27), ValueError, r"limited to 2\*\*26"),
        (lambda: tomo.backproject(IMAGE, [1, 2], shape=(3, 4, 4)), ValueError, "shape must be one"),
        (lambda: tomo.backproject(IMAGE, [1, 2], shape=()), ValueError, "shape must be one"),
        (lambda: tomo.backproject(IMAGE, [1, 2, 3]), ValueError, "sinogram's 2 rows, not 3"),
        (lambda: tomo.backproject(IMAGE, [1, 2], factor=np.inf), ValueError, "factor must be"),
        (lambda: tomo.backproject(IMAGE, [1, 2], add_to=IMAGE), ValueError, "add_to must have"),
        (lambda: tomo.backproject(IMAGE, [1, 2], add_to=IMAGE.astype(int)), TypeError, "not int64"),
    ],
)
def test_bad_arguments(call, error, message):
    with pytest.raises(error, match=message):
        call()


@needs_stand_in
@pytest.mark.parametrize("function", [tomo.project, tomo.backproject, tomo.project_adjoint])
@pytest.mark.parametrize("shape", [(700, 1801, 2048), (2**33, 1, 1)])
def test_huge_shapes_get_legal_launches(function, shape):
    with setting("dry_run", True):
        result = function(_core._empty(shape, "uint8", 0), np.arange(shape[1]))
    assert result.shape == (shape[0], shape[1 if function is tomo.project else 2], shape[2])
