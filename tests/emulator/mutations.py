"""Shows that the emulator can fail: plants one bug at a time in a copy of the kernels.

Run it with `make test-mutations`. The tests named for a bug must pass without it, and with it must
fail in the stated way.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[2]
COPIED = ("csrc", "gimg", "kernels", "tests", "build/emulator")

WRONG_RESULT = r"^E +AssertionError"
BAD_ACCESS = r"ERROR: AddressSanitizer: \S+"


class Mutation(NamedTuple):
    name: str
    file: str
    old: str
    new: str
    tests: str
    symptom: str


MUTATIONS = [
    Mutation(
        "no barrier before a table is overwritten",
        "kernels/minplus/gpu/flat_chords.cu",
        "__syncthreads();\n#pragma unroll",
        "\n#pragma unroll",
        "tests/operations/test_flat_kernels.py -k 'chords_around and device and float32'",
        WRONG_RESULT,
    ),
    Mutation(
        "a read one element past the halo",
        "kernels/minplus/gpu/add_along_rows.cu",
        "[(x + tap) / 4].at[(x + tap) % 4]",
        "[(x + tap + (x + tap == 5)) / 4].at[(x + tap + (x + tap == 5)) % 4]",
        "tests/operations/test_inf_convolution.py -k 'along_rows and device and float32'",
        WRONG_RESULT,
    ),
    Mutation(
        "a thread past the end of the array",
        "kernels/minplus/gpu/add_along_rows.cu",
        "int(gimg_min(width - at, 4))",
        "4",
        "tests/operations/test_inf_convolution.py -k 'along_rows and device and float32'",
        BAD_ACCESS,
    ),
    Mutation(
        "a misaligned vector store",
        "kernels/pad/gpu/packets.cuh",
        "int(uintptr_t(buffers->out[0]) % sizeof(Packet)) / pad.item_size",
        "0",
        "tests/operations/test_padding.py -k 'every_alignment and device and float32'",
        r"runtime error: .* misaligned address",
    ),
    Mutation(
        "an index taken from a counter before its atomic update",
        "kernels/pad/gpu/packets.cu",
        "leftovers.packets[atomicAdd(&leftovers.count, 1)] = uint16_t(packet);",
        "{leftovers.packets[leftovers.count] = uint16_t(packet); atomicAdd(&leftovers.count, 1);}",
        "tests/operations/test_padding.py -k 'test_gather and device and float32'",
        WRONG_RESULT,
    ),
    Mutation(
        "no barrier between clearing a counter and its atomic updates",
        "kernels/pad/gpu/packets.cu",
        "leftovers.count = 0;\n    __syncthreads();",
        "leftovers.count = 0;",
        "tests/operations/test_padding.py -k 'test_gather and device and float32'",
        BAD_ACCESS,
    ),
    Mutation(
        "a join that does not go on when another thread gave the root a parent first",
        "kernels/label/forest.h",
        "if (a == later)\n",
        "if (a <= later)\n",
        "tests/ndimage/test_label.py -k 'joins_that_race and device'",
        WRONG_RESULT,
    ),
    Mutation(
        "no barrier between packed bits and their unpacking",
        "kernels/common/gpu/packing.cuh",
        "__syncthreads();\n\n    const auto [",
        "const auto [",
        "tests/ndimage/test_binary.py -k 'around_a_tile and device'",
        WRONG_RESULT,
    ),
    Mutation(
        "no wait for copies to shared memory",
        "kernels/projector/gpu/backproject.cu",
        "finish_copies();",
        "",
        "tests/operations/test_algorithms.py -k 'ramp_filters and rows'",
        r"emulator: a thread ended before its copies",
    ),
    Mutation(
        "too little shared memory",
        "kernels/pad/gpu/packets.cu",
        "sizeof(Leftovers),",
        "sizeof(Leftovers) - 4,",
        "tests/operations/test_padding.py -k 'test_gather and device and complex128'",
        BAD_ACCESS,
    ),
]


def make(tree: Path, *arguments: str) -> subprocess.CompletedProcess[str]:
    command = ["make", "-s", "-f", "tests/emulator/Makefile", f"PYTHON={sys.executable}"]
    return subprocess.run(
        [*command, *arguments],
        cwd=tree,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )


def build_and_test(tree: Path, tests: str) -> subprocess.CompletedProcess[str]:
    # Built apart from the tests, so that a compile error is never taken for a catch.
    if (build := make(tree, "package")).returncode:
        sys.exit(f"{build.stdout}\nThe emulator did not build.")
    return make(tree, "test", f"ARGS=-n0 -x -q {tests}")


def copy_project(tree: Path) -> None:
    """Modification times are kept, so that make rebuilds the mutated file alone."""
    for folder in COPIED:
        shutil.copytree(ROOT / folder, tree / folder, ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copy2(ROOT / "pyproject.toml", tree)


def mutated_source(mutation: Mutation) -> str:
    source = (ROOT / mutation.file).read_text()
    if (count := source.count(mutation.old)) != 1:
        sys.exit(f"{mutation.file} must hold {mutation.old!r} once, not {count} times.")
    return source.replace(mutation.old, mutation.new)


def check(mutation: Mutation, source: str) -> str:
    with tempfile.TemporaryDirectory(prefix="gimg-mutation-") as folder:
        tree = Path(folder)
        copy_project(tree)
        if (run := build_and_test(tree, mutation.tests)).returncode:
            sys.exit(f"{run.stdout}\nThe tests fail with no mutation: {mutation.tests}")
        (tree / mutation.file).write_text(source)
        run = build_and_test(tree, mutation.tests)
    symptom = re.search(mutation.symptom, run.stdout, re.MULTILINE)
    if not (run.returncode and symptom):
        sys.exit(f"{run.stdout}\nNot caught: {mutation.name}, in {mutation.file}.")
    return f"Caught {mutation.name}: {symptom[0]}"


def main() -> None:
    sources = [*map(mutated_source, MUTATIONS)]
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        for outcome in pool.map(check, MUTATIONS, sources):
            print(outcome, flush=True)


if __name__ == "__main__":
    main()
