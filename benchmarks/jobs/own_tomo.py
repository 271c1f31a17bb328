"""What a user of CuPy or NumPy writes in place of gimg.tomo."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

# A thread for each pixel. With whole-array steps for each angle, CuPy would be far slower.
BACKPROJECTION = """
const float x = i % width - 0.5f * (width - 1), y = i / width % width - 0.5f * (width - 1);
const float *row = &rows[i / width / width * angles * width];
float sum = 0;
for (int angle = 0; angle < angles; angle++, row += width) {
    const float at = center + x * cosines[angle] - y * sines[angle], left = floorf(at);
    if (left >= 0 && left < width - 1)
        sum += row[int(left)] + (at - left) * (row[int(left) + 1] - row[int(left)]);
}
pixel = sum;
"""


@dataclass
class OwnTomo:
    xp: Any
    ndimage: Any

    def remove_stripes(self, sinograms: Any, size: int) -> Any:
        xp = self.xp
        order = xp.argsort(sinograms, axis=1, kind="stable")
        medians = self.ndimage.median_filter(xp.take_along_axis(sinograms, order, 1), (1, 1, size))
        slices, columns = xp.arange(len(order))[:, None, None], xp.arange(order.shape[-1])
        result = xp.empty_like(medians)
        result[slices, order, columns] = medians
        return result

    def fbp(self, sinograms: Any, theta: Any, center: float) -> Any:
        xp, width = self.xp, sinograms.shape[-1]
        lag = np.fft.fftfreq(2 * width, 0.5 / width).round()
        kernel = np.where(lag == 0, 0.25, -(lag % 2) / (np.pi * np.maximum(abs(lag), 1)) ** 2)
        ramp = xp.asarray(np.fft.rfft(kernel).real * np.pi / len(theta), xp.float32)
        padded = xp.pad(sinograms, ((0, 0), (0, 0), (width // 2, width - width // 2)), "edge")
        rows = xp.fft.irfft(xp.fft.rfft(padded) * ramp)[..., width // 2 :][..., :width]
        backproject = self._backproject_in_numpy if xp is np else self._backproject_in_cupy
        return backproject(xp.ascontiguousarray(rows, xp.float32), theta, center)

    def _backproject_in_numpy(self, rows: Any, theta: Any, center: float) -> Any:
        count, _, width = rows.shape
        columns = np.arange(width)
        x, slices = columns - (width - 1) / 2, np.zeros((count, width, width), np.float32)
        for angle, rows_at_angle in zip(theta, rows.swapaxes(0, 1), strict=True):
            at = center + x * np.cos(angle) - x[:, None] * np.sin(angle)
            for image, row in zip(slices, rows_at_angle, strict=True):
                image += np.interp(at, columns, row, 0, 0)
        return slices

    @cached_property
    def _kernel(self) -> Any:
        inputs = "raw float32 rows, raw float32 cosines, raw float32 sines"
        inputs += ", int32 angles, int32 width, float32 center"
        return self.xp.ElementwiseKernel(inputs, "float32 pixel", BACKPROJECTION, "backproject")

    def _backproject_in_cupy(self, rows: Any, theta: Any, center: float) -> Any:
        xp, (count, angles, width) = self.xp, rows.shape
        cosines, sines = (xp.asarray(each(theta), xp.float32) for each in (np.cos, np.sin))
        slices = xp.empty((count, width, width), xp.float32)
        return self._kernel(rows, cosines, sines, angles, width, center, slices)
