"""Rotation and parallel-beam projection on the last two axes. Angles are in radians."""

from gimg._core import backproject, coverage, fbp, project, project_adjoint, remove_stripes, rotate

__all__ = [
    "backproject",
    "coverage",
    "fbp",
    "project",
    "project_adjoint",
    "remove_stripes",
    "rotate",
]
