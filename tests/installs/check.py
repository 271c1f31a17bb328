"""Checks an installed gimg with NumPy alone. The argument is the GIMG_CUDA of its build."""

import sys
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.testing import assert_array_equal

import gimg

package, info, with_cuda = Path(gimg.__file__).parent, gimg.info(), sys.argv[1] == "1"
print(f"{info}\nPython {sys.version.split()[0]}, NumPy {np.__version__}")

assert package.is_relative_to(sys.prefix)
assert (package / "py.typed").exists()
assert (package / "_core.pyi").exists()
assert (info.cuda_toolkit is not None) == with_cuda
# NVTX's headers are optional to the build, and bring this variable's name with them.
assert (b"NVTX_INJECTION64_PATH" in Path(gimg._core.__file__).read_bytes()) == with_cuda

rng = np.random.default_rng(0)
image, kernel = rng.random((70, 70), np.float32), rng.random((3, 3), np.float32)
windows = sliding_window_view(np.pad(image, 1, "wrap"), (3, 3))
quarter_turn = [[0, 1, 0], [-1, 0, len(image) - 1], [0, 0, 1]]

for device in ["cpu", "cuda"] if info.gpus else ["cpu"]:
    with gimg.options(device=device):
        median = gimg.MedianFilter(image.shape, mode="wrap")
        assert_array_equal(median(image), np.median(windows, (2, 3)))
        minima = gimg.inf_convolution(image, kernel, periodic=True)
        assert_array_equal(minima, (windows + kernel).min((2, 3)))
        padding = gimg.Padding(image.shape, 9, "reflect")
        assert_array_equal(padding(image), np.pad(image, 9, "reflect"))
        assert_array_equal(gimg.affine_transformation(image, quarter_turn), np.rot90(image))
