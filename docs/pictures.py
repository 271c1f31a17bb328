"""Draws rows of images, for the notebooks and the demo."""

import io
from typing import Any

from matplotlib.figure import Figure


class Pictures(Figure):
    """Images side by side under their titles, on one grey scale if `limits` gives it."""

    def __init__(self, images: dict[str, Any], limits: tuple[Any, Any] = (None, None)) -> None:
        ratios = [image.shape[1] / image.shape[0] for image in images.values()]
        super().__init__(figsize=(11, 11 / sum(ratios) + 0.3), dpi=90, layout="constrained")
        row = self.subplots(1, len(images), width_ratios=ratios)
        for axes, (title, image) in zip(row, images.items(), strict=True):
            on_host = image.get() if hasattr(image, "get") else image
            axes.imshow(on_host, cmap="gray", vmin=limits[0], vmax=limits[1])
            axes.set_title(title)
            axes.set_axis_off()

    def _repr_jpeg_(self) -> bytes:
        """What Jupyter shows. A JPEG keeps the stored notebooks small."""
        file = io.BytesIO()
        self.savefig(file, format="jpeg")
        return file.getvalue()
