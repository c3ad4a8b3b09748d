"""Plain arithmetic into SIMD instructions.

A rule is run once on `Lanes`, which record each operation in llvmlite, numba's code generator. That takes
a moment, so nothing is kept on disk to go stale, and the speed never rests on a loop being auto-vectorised.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

import llvmlite.binding as llvm
import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.core.codegen import get_host_cpu_features
from numba.core.compiler_lock import global_compiler_lock
from numpy.lib.mixins import NDArrayOperatorsMixin

from conditions.errors import UserError

FLAGS = ("contract", "nnan", "ninf", "nsz")  # fused multiply-adds, but no reordering
ARITHMETIC = {np.add: "fadd", np.subtract: "fsub", np.multiply: "fmul", np.divide: "fdiv"}
COMPARISONS = {np.maximum: ">", np.minimum: "<"}
EXP2 = (1.0, 0.69314697, 0.24022242, 0.055507337, 0.0096715129, 0.0013264723)  # 2^x on ±½, within 2e-7
ALLOWED = "It has + − * /, abs, np.maximum, np.minimum, np.sign and np.exp."
INT32, INT64, DOUBLE = ir.IntType(32), ir.IntType(64), ir.DoubleType()

# From the rows of memory, the parameters and one more number, to what the rows become.
Case = Callable[[list["Lanes"], list["Lanes"], "Lanes"], Sequence[Any]]


class Lanes(NDArrayOperatorsMixin):
    """One quantity under several parameter vectors, in a SIMD register."""

    def __init__(self, builder: ir.IRBuilder, value: ir.Value) -> None:
        self.builder, self.value = builder, value

    def like(self, other: Any) -> ir.Value:
        return other.value if isinstance(other, Lanes) else ir.Constant(self.value.type, float(other))

    def __bool__(self) -> bool:
        raise UserError(f"A rule cannot branch on a value or a parameter. {ALLOWED}")

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **_: Any) -> "Lanes":
        build, values = self.builder, [self.like(x) for x in inputs]
        if ufunc in ARITHMETIC:
            return Lanes(build, getattr(build, ARITHMETIC[ufunc])(*values, flags=FLAGS))
        if ufunc in COMPARISONS:
            return self.where(COMPARISONS[ufunc], *inputs, *inputs)
        if ufunc is np.negative:
            return 0 - self
        if ufunc is np.absolute:
            return self.intrinsic("fabs")
        if ufunc is np.sign:
            return self.where(">", self, 0, 1, self.where("<", self, 0, -1, 0))
        if ufunc is np.exp:
            single = self.value.type.element != DOUBLE
            return exp2(np.minimum(self * math.log2(math.e), 126)) if single else self.intrinsic("exp")
        raise UserError(f"A rule cannot use {ufunc.__name__}. {ALLOWED}")

    def where(self, comparison: str, left: Any, right: Any, then: Any, otherwise: Any) -> "Lanes":
        holds = self.builder.fcmp_ordered(comparison, self.like(left), self.like(right))
        return Lanes(self.builder, self.builder.select(holds, self.like(then), self.like(otherwise)))

    def intrinsic(self, name: str) -> "Lanes":
        kind = self.value.type
        name = f"llvm.{name}.v{kind.count}{kind.element.intrinsic_name}"
        function = cgutils.get_or_insert_function(self.builder.module, ir.FunctionType(kind, [kind]), name)
        return Lanes(self.builder, self.builder.call(function, [self.value]))


def exp2(x: Any) -> Lanes:
    """2^x for x up to 126: a polynomial for the fraction, and the whole part into the exponent."""
    integer, digits, bias = (INT64, 52, 1023) if x.value.type.element == DOUBLE else (INT32, 23, 127)
    build, integers = x.builder, ir.VectorType(integer, x.value.type.count)
    x = np.maximum(x, -126)
    rounder = 1.5 * 2**digits + bias  # adding it leaves round(x) + bias in the lowest bits
    rounded = x + rounder
    fraction = x - (rounded - rounder)
    power = build.shl(build.bitcast(rounded.value, integers), ir.Constant(integers, digits))
    low, middle, high = (fraction * EXP2[i + 1] + EXP2[i] for i in (0, 2, 4))
    square = fraction * fraction  # Estrin's scheme, whose steps wait less on one another than Horner's
    return ((high * square + middle) * square + low) * Lanes(build, build.bitcast(power, x.value.type))


class Step:
    """Machine code for `step(case, memory, parameters, number, blocks)`, at `address`.

    It runs one of the cases on memory[block, row, lane] and parameters[block, parameter, lane].
    """

    def __init__(self, cases: Sequence[Case], rows: int, parameters: int, lanes: int, double: bool) -> None:
        element = DOUBLE if double else ir.FloatType()
        vector, module = ir.VectorType(element, lanes), ir.Module()
        signature = ir.FunctionType(ir.VoidType(), [INT64, INT64, INT64, DOUBLE, INT64])
        function = ir.Function(module, signature, "step")
        function.attributes.alignstack = 64  # or spilled vectors straddle cache lines, which is slow
        function.attributes.add("nounwind")  # llvmlite writes alignstack only beside another attribute
        chosen, memory, table, number, blocks = function.args
        build = ir.IRBuilder(function.append_basic_block())
        spread = ir.Constant(vector, None)
        for lane in range(lanes):
            spread = build.insert_element(spread, build.fptrunc(number, element), INT32(lane))
        end = function.append_basic_block()
        switch = build.switch(chosen, end)

        def cells(address: ir.Value, count: int, block: ir.Value) -> list[ir.Value]:
            array = build.inttoptr(address, ir.ArrayType(vector, count).as_pointer())
            return [build.gep(array, [block, INT32(row)]) for row in range(count)]

        for index, case in enumerate(cases):
            build.position_at_end(function.append_basic_block())
            switch.add_case(index, build.block)
            with cgutils.for_range(build, blocks) as loop:
                places = cells(memory, rows, loop.index)
                loaded = [build.load(x, align=4) for x in places + cells(table, parameters, loop.index)]
                inputs = [Lanes(build, x) for x in loaded]
                results = case(inputs[:rows], inputs[rows:], Lanes(build, spread))
                for place, old, new in zip(places, inputs, results, strict=False):
                    if new is not old:
                        build.store(old.like(new), place, align=4)
            build.branch(end)
        build.position_at_end(end)
        build.ret_void()
        self.engine, self.address = assemble(module)  # the engine owns the code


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
    return engine, engine.get_function_address("step")
