"""The benchmark's rows: gimg's call, its check, and the same job in each peer."""

from benchmarks.workloads import median, minplus, pad, resampling

WORKLOADS = median.ROWS | minplus.ROWS | pad.ROWS | resampling.ROWS
