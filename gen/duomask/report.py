"""Verdicts, for people and as JSON."""

from dataclasses import dataclass
from typing import Any

from duomask.options import Options
from duomask.proof.verdicts import Finding, FunctionReport, Verdict
from duomask.proof.witness import Witness
from duomask.targets import CORES

_FORMAT = 1
_MAX_SHOWN = 10  # findings, for each function


@dataclass(frozen=True)
class Report:
    """The verifier's verdict on each exported function of a file."""

    options: Options
    functions: tuple[FunctionReport, ...]

    @property
    def verdict(self) -> Verdict:
        verdicts = {function.verdict for function in self.functions}
        return "leak" if "leak" in verdicts else "unknown" if "unknown" in verdicts else "proved"

    def as_json(self) -> dict[str, Any]:
        options = self.options
        return {
            "format": _FORMAT,
            "verdict": self.verdict,
            "target": options.target,
            "model": CORES[options.target].model,
            "leakage": options.leakage,
            "probe": options.probe,
            "functions": list(map(_function_json, self.functions)),
        }

    def __str__(self) -> str:
        options = self.options
        lines = [f"{CORES[options.target].model} model, leakage {options.leakage}, probe {options.probe}"]
        for function in self.functions:
            lines.append(
                f"{function.signature.name}: {function.verdict} ({function.method}); "
                f"{function.executed.total()} instructions, {function.cycles} modelled cycles, "
                f"{function.stack_bytes} stack bytes, {function.signature.random_words} random word(s)"
            )
            findings = sorted(function.findings, key=lambda finding: finding.witness is None)
            lines += [line for finding in findings[:_MAX_SHOWN] for line in _finding_text(finding)]
            if len(findings) > _MAX_SHOWN:
                lines.append(f"  and {len(findings) - _MAX_SHOWN} more; --json lists them all")
        return "\n".join(lines)


def _source(finding: Finding) -> str | None:
    return f"{finding.source.file}:{finding.source.line}" if finding.source else None


def _finding_text(finding: Finding) -> list[str]:
    kind = "leak" if finding.witness else "unknown"
    lines = [
        f"  {_source(finding)}: {kind} on channel '{finding.channel}' at `{finding.instruction}`: {finding.reason}"
    ]
    if witness := finding.witness:
        bits = " ^ ".join(f"bit {bit}" for bit in witness.bits)
        for inputs, chance in zip(witness.inputs, witness.probabilities, strict=True):
            values = "; ".join(f"{name} = {', '.join(map(hex, elements))}" for name, elements in inputs.items())
            lines.append(f"    {bits} is 1 with probability {chance} for {values}")
        if witness.equal_masks:
            lines.append("    when the secret parameters have the same masks")
    return lines


def _function_json(function: FunctionReport) -> dict[str, Any]:
    return {
        "name": function.signature.name,
        "verdict": function.verdict,
        "method": function.method,
        "cycles": function.cycles,
        "stack_bytes": function.stack_bytes,
        "code_bytes": function.code_bytes,
        "random_words": function.signature.random_words,
        "executed": dict(sorted(function.executed.items())),
        "findings": [
            {
                "instruction": finding.instruction,
                "source": _source(finding),
                "channel": finding.channel,
                "reason": finding.reason,
                "witness": finding.witness and _witness_json(finding.witness),
            }
            for finding in function.findings
        ],
    }


def _witness_json(witness: Witness) -> dict[str, Any]:
    return {
        "inputs": [{name: list(map(hex, elements)) for name, elements in inputs.items()} for inputs in witness.inputs],
        "bits": list(witness.bits),
        "probabilities": list(map(str, witness.probabilities)),
        "equal_masks": witness.equal_masks,
    }
