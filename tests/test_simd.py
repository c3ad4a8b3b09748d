import re

import llvmlite.binding as llvm
import pytest

from analysis.models import MODELS
from analysis.models.compiled import simd
from analysis.models.compiled.steps import scoring_step


@pytest.mark.parametrize("triple", ["x86_64-unknown-linux-gnu", "x86_64-pc-windows-msvc"])
def test_spilled_vectors_are_aligned(monkeypatch, triple):
    """Unaligned, the likelihood's speed depends on where the stack happens to lie."""
    if not llvm.get_process_triple().startswith("x86_64"):
        pytest.skip("LLVM is built here for another processor")
    modules, assemble = [], simd.assemble
    monkeypatch.setattr(simd, "assemble", lambda module: modules.append(str(module)) or assemble(module))
    scoring_step.__wrapped__(MODELS["istl"], False)
    machine = llvm.Target.from_triple(triple).create_target_machine(cpu="haswell")
    lines = machine.emit_assembly(llvm.parse_assembly(modules[0])).splitlines()
    spills = [line.split()[0] for line in lines if re.search(r"%ymm\d+, -?\d*\(%rsp\)", line)]
    assert set(spills) == {"vmovaps"}
