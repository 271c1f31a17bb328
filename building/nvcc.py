"""Runs nvcc: asks a toolkit what it can do, and gives the command that compiles a kernel."""

import itertools
import os
import re
import subprocess
import tempfile
from pathlib import Path

from building.choice import SUPPORTED_MAJOR_VERSIONS, Choice, Toolkit

# With g++'s default of _GNU_SOURCE, glibc declares sinpi (from 2.41) and rsqrt (from 2.42) as
# noexcept. That clashes with CUDA's own declarations: of sinpi before 13.0, of rsqrt before 13.2.
LANGUAGE_FLAGS = ["-std=c++17", "-U_GNU_SOURCE"]
# These bring back what libstdc++'s headers need. glibc 2.17 knows _DEFAULT_SOURCE as the last two.
LANGUAGE_FLAGS += ["-D_ISOC11_SOURCE", "-D_DEFAULT_SOURCE"]
LANGUAGE_FLAGS += ["-D_BSD_SOURCE", "-D_POSIX_C_SOURCE=200809L"]
# These keep libstdc++ out of the link.
PLAIN_CXX_FLAGS = ["-fno-exceptions", "-fno-rtti", "-fno-threadsafe-statics"]


def run(*command: str | Path) -> subprocess.CompletedProcess[str]:
    return subprocess.run(command, capture_output=True, text=True)


def inspect_toolkit(nvcc: Path) -> Toolkit | None:
    """None unless it is of a supported version."""
    release = re.search(r"release (\d+)\.(\d+)", run(nvcc, "--version").stdout)
    if not release or int(release[1]) not in SUPPORTED_MAJOR_VERSIONS:
        return None
    listed = re.findall(r"sm_(\d+)\b", run(nvcc, "--list-gpu-code").stdout)
    return Toolkit(
        (int(release[1]), int(release[2])),
        tuple(sorted(set(map(int, listed)))),
        home=nvcc.parents[1],
        compile_error=error_from_an_empty_file(nvcc),
    )


def error_from_an_empty_file(nvcc: Path) -> str | None:
    # Versions alone would mislead: distributions patch the headers, and give nvcc its own g++.
    with tempfile.TemporaryDirectory() as folder:
        trial = run(nvcc, *LANGUAGE_FLAGS, "-x", "cu", "-c", os.devnull, "-o", f"{folder}/empty.o")
    if not trial.returncode:
        return None
    return "\n".join(trial.stderr.splitlines()[:8]) or f"exit status {trial.returncode}"


def compile_command(choice: Choice, host_flags: list[str], werror: bool) -> list[str]:
    # Making PTX is most of a compile, so architectures with the same source share it.
    code = []
    for _, grouped in itertools.groupby(choice.architectures, lambda a: (a >= 70, a >= 90)):
        group = list(grouped)
        targets = [f"compute_{group[0]}", *(f"sm_{arch}" for arch in group)]
        code.append(f"-gencode=arch=compute_{group[0]},code=[{','.join(targets)}]")
    strict = ["-Werror=all-warnings", "-Xcompiler=-Werror"] if werror else []
    host = [f"-Xcompiler={flag}" for flag in [*PLAIN_CXX_FLAGS, *host_flags]]
    nvcc = str(choice.toolkit.home / "bin/nvcc")
    return [nvcc, *LANGUAGE_FLAGS, "-O3", "-Xfatbin=-compress-all", *code, *host, *strict]
