"""Verdicts, for people and as JSON."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import Any, Literal

from duomask.ir import TableCost
from duomask.machine.generator import Generator
from duomask.machine.leakage import Level
from duomask.machine.options import LEVELS, Options
from duomask.proof.verdicts import FunctionReport, Objection, Verdict
from duomask.proof.witness import Witness
from duomask.results.check import NOT_CHECKED, Result

_FORMAT = 1
_WORST_FIRST = ("wrong", "leak", "unknown", "proved")
_MAX_BITS_LISTED = 4  # of a witness
_MAX_SHOWN = 10  # findings, for each function
_ASSUMED_OF_GENERATORS = {
    Generator.IDEAL: "independent hardware masks; on SCARV as built they overlap, and the code may leak",
    Generator.LFSR: "an attacker does not know the cycles since reset, which fix the hardware's masks",
}


@dataclass(frozen=True)
class Report:
    """For each exported function of a file, the verifier's verdict and how its result was checked."""

    options: Options
    functions: tuple[FunctionReport, ...]
    results: Mapping[str, Result] = field(default_factory=dict)
    models: Mapping[str, Options] = field(default_factory=dict)  # in a firmware, where `options` is the weakest
    tables: tuple[TableCost, ...] = ()  # those that became circuits, in a report on a source

    @property
    def verdict(self) -> Verdict | Literal["wrong"]:
        return min(map(self._verdict, self.functions), key=_WORST_FIRST.index, default="proved")

    def _verdict(self, function: FunctionReport) -> Verdict | Literal["wrong"]:
        return "wrong" if self._result(function).verdict == "wrong" else function.verdict

    def _result(self, function: FunctionReport) -> Result:
        return self.results.get(function.signature.name, NOT_CHECKED)

    def _model(self, function: FunctionReport) -> Options:
        return self.models.get(function.signature.name, self.options)

    def as_json(self) -> dict[str, Any]:
        return {
            "format": _FORMAT,
            "verdict": self.verdict,
            **_model_json(self.options),
            "functions": [_function_json(f, self._verdict(f), self._result(f), self._model(f)) for f in self.functions],
            "tables": list(map(_table_json, self.tables)),
        }

    def __str__(self) -> str:
        lines, latest = [], None
        for function in self.functions:
            if (options := self._model(function)) != latest:
                model = f"{options.profile.model} model, leakage {options.leakage}, probe {options.probe}"
                lines.append(model if function.assumptions else f"{model}, interrupts {options.interrupts}")
                lines += [f"assumes: {assumption}" for assumption in _assumed_of_the_core(options)]
            latest = options
            lines.append(
                f"{function.signature.name}: {self._verdict(function)} ({function.method}); "
                f"{function.executed.total()} instructions, {function.cycles} modelled cycles, "
                f"{function.stack_bytes} stack bytes, {function.signature.random_words} random word(s)"
            )
            usual = [f"  result: {self._result(function)}", f"  interrupts: {_interrupts_text(function)}"]
            lines += [f"  assumes: {assumption}" for assumption in function.assumptions] or usual
            findings = _with_channels_joined(sorted(function.findings, key=lambda finding: finding.witness is None))
            lines += [line for finding in findings[:_MAX_SHOWN] for line in _finding_text(finding)]
            if len(findings) > _MAX_SHOWN:
                lines.append(f"  and {len(findings) - _MAX_SHOWN} more; --json lists them all")
        return "\n".join([*lines, *map(_table_text, self.tables)])


def _table_json(table: TableCost) -> dict[str, Any]:
    counts = {name: getattr(table, name) for name in ("index_bits", "entry_bits", "ands", "xors")}
    return {"source": f"{table.file}:{table.line}", **counts}


def _table_text(table: TableCost) -> str:
    shape = f"a table from {table.index_bits} bits to {table.entry_bits}"
    return f"{table.file}:{table.line}: {shape} takes {table.ands} masked AND(s) and {table.xors} XOR(s)"


def _model_json(options: Options) -> dict[str, Any]:
    fields = {name: getattr(options, name) for name in ("leakage", "probe", "interrupts")}
    return {"target": options.target, "model": options.profile.model, **fields}


def _assumed_of_the_core(options: Options) -> list[str]:
    of_latches = options.profile.assumptions if LEVELS[options.leakage] is Level.PIPELINE else ()
    return [*of_latches, *([_ASSUMED_OF_GENERATORS[options.generator]] if options.generator else ())]


def _interrupts_text(function: FunctionReport) -> str:
    if function.longest_wait is None:
        return "open, so an interrupt may see shares and leave them on the stack"
    return f"the longest wait is {function.longest_wait} modelled cycles"


def _source(finding: Objection) -> str | None:
    return f"{finding.source.file}:{finding.source.line}" if finding.source else None


def _with_channels_joined(findings: list[Objection]) -> list[Objection]:
    """The same two words often meet on several channels."""
    groups = groupby(findings, lambda finding: replace(finding, channel=""))
    return [replace(common, channel="', '".join(finding.channel for finding in group)) for common, group in groups]


def _finding_text(finding: Objection) -> list[str]:
    kind = "leak" if finding.witness else "unknown"
    where = ", ".join(filter(None, (_source(finding), finding.place)))
    lines = [f"  {where}: {kind} on channel '{finding.channel}' at `{finding.instruction}`: {finding.reason}"]
    if witness := finding.witness:
        bits = " ^ ".join(f"bit {bit}" for bit in witness.bits)
        if len(witness.bits) > _MAX_BITS_LISTED:
            bits = f"the XOR of the bits in {sum(1 << bit for bit in witness.bits):#010x}"
        for inputs, chance in zip(witness.inputs, witness.probabilities, strict=True):
            values = "; ".join(f"{name} = {', '.join(_texts(elements))}" for name, elements in inputs.items())
            lines.append(f"    {bits} is 1 with probability {chance} for {values}")
        if witness.equal_masks:
            lines.append("    when the secret parameters have the same masks")
    return lines


def _texts(elements: list[int] | str) -> list[str]:
    return [elements] if isinstance(elements, str) else list(map(hex, elements))


def _function_json(function: FunctionReport, verdict: str, result: Result, options: Options) -> dict[str, Any]:
    return {
        "name": function.signature.name,
        "verdict": verdict,
        "method": function.method,
        "result": {"verdict": result.verdict, "method": result.method},
        "cycles": function.cycles,
        "longest_wait": function.longest_wait,
        "stack_bytes": function.stack_bytes,
        "code_bytes": function.code_bytes,
        "random_words": function.signature.random_words,
        "executed": dict(sorted(function.executed.items())),
        "assumes": [*_assumed_of_the_core(options), *function.assumptions],
        "findings": [
            {
                "instruction": finding.instruction,
                "source": _source(finding),
                "place": finding.place or None,
                "channel": finding.channel,
                "reason": finding.reason,
                "witness": finding.witness and _witness_json(finding.witness),
            }
            for finding in function.findings
        ],
        **_model_json(options),
    }


def _witness_json(witness: Witness) -> dict[str, Any]:
    return {
        "inputs": [{name: _texts(elements) for name, elements in inputs.items()} for inputs in witness.inputs],
        "bits": list(witness.bits),
        "probabilities": list(map(str, witness.probabilities)),
        "equal_masks": witness.equal_masks,
    }
