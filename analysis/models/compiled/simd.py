"""Recorded arithmetic into machine code.

That takes a moment, so nothing is kept on disk to go stale, and the speed never rests on a loop being
auto-vectorised.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import llvmlite.binding as llvm
from llvmlite import ir
from numba.core import cgutils
from numba.core.codegen import get_host_cpu_features
from numba.core.compiler_lock import global_compiler_lock

from analysis.models.compiled.lanes import DOUBLE, INT32, INT64, Lanes

# From the rows of memory, the parameters and the trial's numbers, to what the rows become.
Case = Callable[[list[Lanes], list[Lanes], list[Lanes]], Sequence[Any]]


class Counts(NamedTuple):
    rows: int  # of memory
    parameters: int
    numbers: int  # that a trial brings, the same in every lane


class MachineCode:
    """A function `run(case, memory, parameters, numbers, blocks)`, at `address`.

    It runs one of the cases on memory[block, row, lane] and parameters[block, parameter, lane], which it
    takes by their addresses, as it does the trial's numbers.
    """

    def __init__(self, cases: Sequence[Case], counts: Counts, lanes: int, double: bool) -> None:
        self.rows = counts.rows
        self.written: set[int] = set()  # the rows that any case changes
        vector = ir.VectorType(DOUBLE if double else ir.FloatType(), lanes)
        module = ir.Module()
        function = ir.Function(module, ir.FunctionType(ir.VoidType(), [INT64] * 5), "run")
        function.attributes.alignstack = 64  # or spilled vectors straddle cache lines, which is slow
        function.attributes.add("nounwind")  # llvmlite writes alignstack only beside another attribute
        chosen, memory, table, trial, blocks = function.args
        entry = function.append_basic_block()
        end = function.append_basic_block()
        switch = ir.IRBuilder(entry).switch(chosen, end)

        for index, case in enumerate(cases):
            build = ir.IRBuilder(function.append_basic_block())
            switch.add_case(index, build.block)
            numbers = [in_every_lane(build, vector, trial, place) for place in range(counts.numbers)]
            with cgutils.for_range(build, blocks) as loop:
                places = cells(build, vector, memory, counts.rows, loop.index)
                rows = [Lanes(build, build.load(place, align=4)) for place in places]
                parameter_places = cells(build, vector, table, counts.parameters, loop.index)
                parameters = [Lanes(build, build.load(place, align=4)) for place in parameter_places]
                for row, new in enumerate(case(rows, parameters, numbers)):
                    if new is not rows[row]:
                        build.store(rows[row].like(new), places[row], align=4)
                        self.written.add(row)
            build.branch(end)
        ir.IRBuilder(end).ret_void()
        self.engine, self.address = assemble(module)  # the engine owns the code


def cells(build: ir.IRBuilder, vector: ir.Type, address: ir.Value, count: int, block: ir.Value) -> list[Any]:
    """A pointer to each row of array[block], where the array is at this address."""
    array = build.inttoptr(address, ir.ArrayType(vector, count).as_pointer())
    return [build.gep(array, [block, INT32(row)]) for row in range(count)]


def in_every_lane(build: ir.IRBuilder, vector: ir.VectorType, address: ir.Value, place: int) -> Lanes:
    """One of the float64 numbers at this address."""
    pointer = build.gep(build.inttoptr(address, DOUBLE.as_pointer()), [INT32(place)])
    number = build.fptrunc(build.load(pointer), vector.element)
    spread = ir.Constant(vector, None)
    for lane in range(vector.count):
        spread = build.insert_element(spread, number, INT32(lane))
    return Lanes(build, spread)


@global_compiler_lock  # LLVM's context is shared with numba, and is not thread-safe
def assemble(module: ir.Module) -> tuple[Any, int]:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    machine = llvm.Target.from_triple(llvm.get_process_triple()).create_target_machine(
        cpu=llvm.get_host_cpu_name(), features=get_host_cpu_features(), opt=2, jit=True
    )
    code = llvm.parse_assembly(str(module))
    passes = llvm.create_new_module_pass_manager()
    passes.add_instruction_combine_pass()  # the code is straight lines, so this one is enough
    passes.run(code, llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options()))
    engine = llvm.create_mcjit_compiler(code, machine)
    engine.finalize_object()
    return engine, engine.get_function_address("run")
