"""Compiles a module, unless the cache has the outcome already."""

from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path, PurePath

from cattrs.preconf.json import make_converter

from duomask.driver import cache
from duomask.driver.compiler import Compiled, Job, compile_job
from duomask.errors import STANDARD_PREFIX
from duomask.lang.modules import STANDARD_LIBRARY, Module
from duomask.support.team import Team

_JSON = make_converter()
_JSON.register_structure_hook(Fraction, lambda text, _: Fraction(text))


@dataclass(frozen=True)
class _Entry:
    compiled: Compiled
    later_sources: list[str]  # the standard modules that compiling read, beyond the imports


def rebuilt(job: Job, team: Team) -> tuple[Compiled, tuple[Path, ...]]:
    """Also returns the files that were read. Only what is proved is kept."""
    loader = job.loader
    key, imported = _key(job), tuple(loader.modules)
    if text := cache.load(key):
        entry = _JSON.loads(text, _Entry)
        return entry.compiled, (*imported, *(STANDARD_LIBRARY / name for name in entry.later_sources))
    compiled = compile_job(job, team)
    later = list(loader.modules)[len(imported) :]
    if all(r.verdict == "proved" for r in compiled.reports) and all(p.parent == STANDARD_LIBRARY for p in later):
        cache.store(key, _JSON.dumps(_Entry(compiled, [path.name for path in later])))
    return compiled, tuple(loader.modules)


def _key(job: Job) -> str:
    """Imports have been resolved afresh, so a file that shadows another counts. Folders do not reach the output."""
    numbers = {module: number for number, module in enumerate(job.loader.texts)}
    sources = [
        (
            label.startswith(STANDARD_PREFIX),
            PurePath(label).name,
            text,
            [numbers[member] for member in module.members.values() if isinstance(member, Module)],
        )
        for module, (label, text) in job.loader.texts.items()
    ]
    roots = numbers[job.module], numbers[job.meaning]
    return ascii((sources, roots, job.options, job.loader.adder, sorted((k, hex(v)) for k, v in job.defines.items())))
