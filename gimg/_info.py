"""gimg.info()"""

from dataclasses import dataclass

from gimg import _core
from gimg._options import chosen_threads
from gimg._placement import Gpu, survey


@dataclass(frozen=True, repr=False)
class Info:
    version: str
    cuda_toolkit: str | None
    cuda_architectures: tuple[int, ...]
    gpus: tuple[Gpu, ...]
    gpu_problem: str | None
    cpu_instruction_set: str
    cpu_threads: int

    def __repr__(self) -> str:
        architectures = ", ".join(f"sm_{each}" for each in self.cuda_architectures)
        build = f"CUDA {self.cuda_toolkit} for {architectures}" if self.cuda_toolkit else "CPU only"
        lines = [f"gimg {self.version}", f"build: {build}"]
        for index, (name, (major, minor), memory_bytes) in enumerate(self.gpus):
            lines.append(f"GPU {index}: {name}, sm_{major}{minor}, {memory_bytes / 2**30:.0f} GiB")
        if self.gpu_problem:
            lines.append(f"GPU: {self.gpu_problem}")
        lines.append(f"CPU: {self.cpu_threads} threads, {self.cpu_instruction_set}")
        return "\n".join(lines)


def info() -> Info:
    """The version, the build, the GPUs found or why there are none, and the CPU. Starts CUDA.

    Print the result for a report. Its attributes are `version`, `cuda_toolkit`,
    `cuda_architectures`, `gpus`, `gpu_problem`, `cpu_instruction_set` and `cpu_threads`.

    >>> with gimg.options(threads=3):
    ...     gimg.info().cpu_threads
    3
    """
    version, toolkit, architectures = _core._build_info()
    found = survey()
    return Info(
        version,
        toolkit,
        tuple(int(each) for each in architectures.split()),
        found.gpus,
        found.problem,
        _core._use_instruction_set(),
        chosen_threads(),
    )
