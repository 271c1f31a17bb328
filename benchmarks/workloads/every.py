"""All rows, in the order of the manual's table."""

from benchmarks.workloads import (
    layouts,
    linear,
    masks,
    measuring,
    median,
    minplus,
    pad,
    quantiles,
    resampling,
    stripes,
)

WORKLOADS = (
    median.ROWS
    | minplus.ROWS
    | linear.ROWS
    | masks.ROWS
    | measuring.ROWS
    | quantiles.ROWS
    | pad.ROWS
    | resampling.ROWS
    | stripes.ROWS
    | layouts.ROWS
)
