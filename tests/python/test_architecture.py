"""The shape that docs/architecture.md describes."""

import ast
import re
from collections import defaultdict
from pathlib import Path

import duomask
from duomask.machine.targets import ASSEMBLY_TARGETS

PACKAGE = Path(duomask.__file__).parent
SOURCES = {file.relative_to(PACKAGE): ast.parse(file.read_text()) for file in sorted(PACKAGE.rglob("*.py"))}
# Each may import only from those before it.
STAGES = (
    *("errors", "support", "machine", "ir", "lang", "proof", "results", "masking", "backend", "emit"),
    *("driver", "sim", "bench", "search", "cli"),
)


def imported(tree):
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom) and node.module.startswith("duomask"):
            yield from (f"{node.module}.{alias.name}".split(".")[1] for alias in node.names)


def upward_imports(sources):
    return [
        (str(file), stage)
        for file, tree in sources.items()
        if (own := Path(file.parts[0]).stem) in STAGES
        for stage in imported(tree)
        if stage not in STAGES[: STAGES.index(own) + 1]
    ]


def repeated_type_names(sources):
    homes = defaultdict(list)
    for file, tree in sources.items():
        for node in tree.body:
            names = [node.name] if isinstance(node, ast.ClassDef) else map(ast.unparse, getattr(node, "targets", ()))
            for name in (name for name in names if re.fullmatch(r"[A-Z][a-z]\w*", name)):
                homes[name].append(str(file))
    return {name: files for name, files in homes.items() if len(files) > 1}


def compared_targets(sources):
    return [
        (str(file), part.value)
        for file, tree in sources.items()
        for node in ast.walk(tree)
        if isinstance(node, ast.Compare | ast.MatchValue)
        for part in ast.walk(node)
        if isinstance(part, ast.Constant) and part.value in (*ASSEMBLY_TARGETS, "thumb2")
    ]


def test_the_top_of_the_package_is_the_pipeline():
    assert {Path(file.parts[0]).stem for file in SOURCES} == {*STAGES, "__init__", "__main__"}


def test_imports_run_one_way():
    assert upward_imports(SOURCES) == []
    assert upward_imports({Path("proof/x.py"): ast.parse("from duomask.backend import frame")})


def test_a_type_name_means_one_thing():
    assert repeated_type_names(SOURCES).keys() == {"Report"}  # both are public: duomask.Report and duomask.sim.Report
    assert repeated_type_names({Path("a.py"): ast.parse("class Step: pass"), Path("b.py"): ast.parse("Step = int")})


def test_no_stage_compares_the_name_of_a_target():
    assert compared_targets(SOURCES) == []
    assert compared_targets({Path("a.py"): ast.parse("paired = target in ('rv32i-ise',)")})
