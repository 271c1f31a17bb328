"""The call that a task makes on its chunk, and how it gets to the workers."""

import copy
import os
from collections.abc import Callable
from contextvars import Context
from functools import partial
from typing import Any

import cloudpickle
from dask import delayed
from dask.base import tokenize

from gimg._options import options, portable_options

# A call in a key of its own is sent to each worker once, but keeps Dask from fusing its tasks.
_MOST_BYTES_IN_A_TASK = 4096


class ChunkCall:
    """A function with its arguments and gimg's options, as they were when the graph was built."""

    def __init__(self, function: Callable[..., Any], /, **arguments: Any) -> None:
        self._function = copy.deepcopy(partial(function, **arguments))
        self._options = portable_options()
        self.token = tokenize(self._function, self._options)

    def __dask_tokenize__(self) -> str:
        return self.token

    def for_tasks(self) -> Any:
        """What to give each task: the call itself, or a Delayed of it if it is large."""
        if len(cloudpickle.dumps(self)) <= _MOST_BYTES_IN_A_TASK:
            return self
        return delayed(self, name=f"arguments-{self.token}", traverse=False)

    def run(self, chunk: Any, mask: Any = None, **more: Any) -> Any:
        more |= {} if mask is None else {"mask": mask}
        # Only some schedulers pass on the context of compute(), so none may count.
        return Context().run(self._run_with_options, chunk, more)

    def _run_with_options(self, chunk: Any, more: dict[str, Any]) -> Any:
        # Dask already keeps a task running on each core.
        default: dict[str, Any] = {} if os.environ.get("GIMG_THREADS") else {"threads": 1}
        with options(progress=False, **default | self._options):
            return self._function(chunk, **more)
