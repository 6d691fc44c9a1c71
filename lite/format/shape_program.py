"""Compiles symbolic dimensions to the integer program that the runtime evaluates."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import reduce

from lite.errors import UnsupportedError
from lite.format import schema
from lite.format.schema import Opcode
from lite.ir.conditions import Condition
from lite.ir.dims import Dim, Expr, Symbol, atoms_of


@dataclass
class StageDraft:
    symbols: list[int] = field(default_factory=list)
    code: list[schema.Instruction] = field(default_factory=list)
    checks: list[schema.Check] = field(default_factory=list)
    buffers: list[schema.Buffer] = field(default_factory=list)

    def finish(self) -> schema.Stage:
        return schema.Stage(
            tuple(self.symbols), tuple(self.code), tuple(self.checks), tuple(self.buffers)
        )


class ShapeProgram:
    """Each instruction goes in the earliest stage in which its operands are known."""

    def __init__(self) -> None:
        self.registers: list[int] = []
        self.stages: list[StageDraft] = []
        self._stage_of_register: list[int] = []
        self._known: dict[object, int] = {}
        self.register_of(0)

    def open_stage(self, symbols: Iterable[Symbol] = ()) -> int:
        stage = len(self.stages)
        self.stages.append(StageDraft())
        for symbol in symbols:
            self.stages[stage].symbols.append(self._allocate(symbol, stage, symbol.typical))
        return stage

    def register_of(self, dim: Dim) -> int:
        if dim in self._known:
            return self._known[dim]
        if not isinstance(dim, Expr):
            if not -(2**63) <= dim < 2**63:
                raise UnsupportedError("sizes beyond 64 bits")
            return self._allocate(dim, 0, int(dim))
        for atom in atoms_of(dim, self._known):
            arguments = [self.register_of(argument) for argument in atom.args]
            self._known[atom] = self._fold(Opcode[atom.kind.upper()], arguments)
        terms = []
        for monomial, factor in dim.terms.items():
            scale = [self.register_of(factor)] if factor != 1 or not monomial else []
            terms.append(self._fold(Opcode.MUL, [*(self._known[a] for a in monomial), *scale]))
        self._known[dim] = self._fold(Opcode.ADD, terms)
        return self._known[dim]

    def stage_of(self, registers: Iterable[int], earliest: int) -> int:
        return max([earliest, *(self._stage_of_register[register] for register in registers)])

    def add_check(self, condition: Condition, earliest: int) -> None:
        sides = self.register_of(condition.left), self.register_of(condition.right)
        check = schema.Check(condition.relation, *sides, condition.problem)
        self.stages[self.stage_of(sides, earliest)].checks.append(check)

    def _allocate(self, meaning: object, stage: int, initial: int = 0) -> int:
        self._known[meaning] = len(self.registers)
        self.registers.append(initial)
        self._stage_of_register.append(stage)
        return self._known[meaning]

    def _fold(self, opcode: Opcode, operands: list[int]) -> int:
        def emit(left: int, right: int) -> int:
            if (opcode, left, right) not in self._known:
                stage = self.stage_of((left, right), 0)
                result = self._allocate((opcode, left, right), stage)
                self.stages[stage].code.append(schema.Instruction(opcode, result, left, right))
            return self._known[opcode, left, right]

        return reduce(emit, operands)
