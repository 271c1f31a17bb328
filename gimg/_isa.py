"""The choice of the CPU's instruction set."""

import os

from gimg import _core


def choose_instruction_set() -> None:
    """Takes the one that GIMG_CPU_ISA names, or else the best."""
    usable = _core._instruction_sets()
    setting = os.environ.get("GIMG_CPU_ISA", "")
    wanted = setting.strip().replace("-", "") or usable[-1]
    for index, name in enumerate(usable):
        if name.upper() == wanted.upper():
            _core._use_instruction_set(index)
            return
    raise ValueError(
        f"GIMG_CPU_ISA must be an instruction set that this CPU and build have "
        f"({', '.join(usable)}), not {setting!r}"
    )
