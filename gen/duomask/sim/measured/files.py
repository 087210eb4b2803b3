"""Reads files of traces, a few rows at a time. A reader holds only names, so it can be sent to another process."""

import configparser
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from duomask.errors import DuomaskError, suggest

Rows = NDArray[Any]
_PROJECT_LABELS = {"plaintext": "textin", "key": "keylist"}


class TraceFile(ABC):
    """Each trace has samples, and a label from which its class follows."""

    path: Path

    @abstractmethod
    def shapes(self) -> tuple[tuple[int, ...], int]:
        """That of the samples, and the number of labels."""

    @abstractmethod
    def read(self, rows: slice) -> tuple[Rows, Rows]:
        """Samples and labels."""


@contextmanager
def reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (DuomaskError, MemoryError):
        raise
    except Exception as error:  # the formats' libraries raise nearly anything on a damaged file
        cause = getattr(error, "strerror", None) or f"it is cut short, or in another format ({error})"
        raise DuomaskError(f"cannot read {path}: {cause}") from error


def _mapped(path: Path) -> Rows:
    with reading(path):
        try:
            array: Rows = np.lib.format.open_memmap(path, mode="r")
        except ValueError as error:
            if "Python objects" not in str(error):
                raise
            hint = "save it as a plain array of numbers"
            raise DuomaskError(f"{path} holds pickled objects, which could run any code", hint=hint) from None
    return array


@dataclass(frozen=True)
class NumpyTraces(TraceFile):
    path: Path
    labels: Path
    count: int | None = None  # if not all rows are traces

    def shapes(self) -> tuple[tuple[int, ...], int]:
        samples, labels = self.read(slice(self.count))
        if self.count not in (None, len(samples)):
            raise DuomaskError(f"{self.path} has {len(samples):,} traces, and its project says {self.count:,}")
        return samples.shape, len(labels)

    def read(self, rows: slice) -> tuple[Rows, Rows]:
        return np.atleast_1d(_mapped(self.path))[rows], np.atleast_1d(_mapped(self.labels))[rows]


@dataclass(frozen=True)
class Hdf5Traces(TraceFile):
    path: Path
    dataset: str
    labels: str  # a dataset, or one and its field, as in `metadata/plaintext`

    def shapes(self) -> tuple[tuple[int, ...], int]:
        with self._opened() as (samples, labels):
            return samples.shape, len(labels)

    def read(self, rows: slice) -> tuple[Rows, Rows]:
        with self._opened() as (samples, labels):
            return samples[rows], labels[rows]

    @contextmanager
    def _opened(self) -> Iterator[tuple[Any, Any]]:
        import h5py

        with reading(self.path), h5py.File(self.path, "r") as file:
            yield self._find(file, self.dataset, "--dataset"), self._find(file, self.labels, "--classes")

    def _find(self, file: Any, name: str, option: str) -> Any:
        wanted = name.strip("/")
        for holder in filter(None, (wanted.rpartition("/")[0], wanted)):
            if wanted in (arrays := _arrays(holder, file.get(holder))):
                return arrays[wanted]
        known: list[str] = []
        file.visititems(lambda path, item: known.extend(_arrays(path, item)))
        hint = f"give one of these with {option}: {', '.join(known)}"
        raise DuomaskError(f"{self.path} has no dataset '{name}'", hint=hint)


def _arrays(name: str, item: Any) -> dict[str, Any]:
    """An HDF5 dataset and each of its fields. Nothing, for any other item."""
    if not getattr(item, "shape", None):
        return {}
    return {name: item} | {f"{name}/{key}": item.fields(key) for key in item.dtype.names or ()}


@dataclass(frozen=True)
class RiscureTraces(TraceFile):
    path: Path
    labels: str | None  # a parameter; by default all of a trace's data

    def shapes(self) -> tuple[tuple[int, ...], int]:
        import trsfile

        with reading(self.path), trsfile.open(str(self.path), "r") as file:
            return (len(file), file.get_header(trsfile.Header.NUMBER_SAMPLES)), len(file)

    def read(self, rows: slice) -> tuple[Rows, Rows]:
        import trsfile

        with reading(self.path), trsfile.open(str(self.path), "r") as file:
            traces = file[rows]
            return np.array([trace.samples for trace in traces]), np.array([self._label(t.parameters) for t in traces])

    def _label(self, parameters: Any) -> Rows:
        if self.labels is not None and self.labels not in parameters:
            hint = f"give one of these with --classes: {', '.join(parameters)}"
            raise DuomaskError(f"{self.path} has no parameter '{self.labels}'", hint=hint)
        return np.frombuffer((parameters[self.labels] if self.labels else parameters).serialize(), dtype=np.uint8)


def _settings(path: Path, section: str) -> configparser.SectionProxy:
    parser = configparser.ConfigParser(interpolation=None, strict=False)
    with reading(path):
        parser.read_string(path.read_text(encoding="utf-8-sig", errors="replace"))
        return parser[section]


def _project(path: Path, labels: str) -> Iterator[NumpyTraces]:
    """ChipWhisperer's own reader needs an older NumPy, and loads pickles."""
    if labels not in _PROJECT_LABELS:
        hint = suggest(labels, _PROJECT_LABELS, "give --classes plaintext or --classes key")
        raise DuomaskError(f"a ChipWhisperer project has no '{labels}'", hint=hint)
    listed = _settings(path, "Trace Management")
    for key, name in listed.items():
        if key.startswith("tracefile") and listed.get(key.replace("tracefile", "enabled")) != "False":
            file = path.parent / name.strip('"').replace("\\", "/")
            with reading(file):
                segment = _settings(file, "Trace Config")
                prefix, count = segment["prefix"].strip('"'), int(segment["numTraces"])
            if count:
                arrays = (file.with_name(f"{prefix}{kind}.npy") for kind in ("traces", _PROJECT_LABELS[labels]))
                yield NumpyTraces(next(arrays), next(arrays), count)


def trace_files(path: Path, classes: str | None, dataset: str | None) -> list[TraceFile]:
    """A project may have several."""
    path, suffix = path.absolute(), path.suffix.lower()
    if suffix in (".h5", ".hdf5", ".hdf"):
        return [Hdf5Traces(path, dataset or "traces", classes or "classes")]
    if dataset is not None:
        raise DuomaskError("--dataset applies only to HDF5")
    if suffix == ".npy":
        if classes is None:
            raise DuomaskError(f"{path} does not say the class of a trace", hint="give a .npy file with --classes")
        return [NumpyTraces(path, Path(classes).absolute())]
    if suffix == ".trs":
        return [RiscureTraces(path, classes)]
    if suffix == ".cwp":
        return [*_project(path, classes or "plaintext")]
    raise DuomaskError(f"{path} is not a file of traces", hint="give a .npy, .cwp, .trs or .h5 file")
