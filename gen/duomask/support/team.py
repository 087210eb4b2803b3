"""Shares tasks out among processes, so that their results do not depend on how many there are.

Every process first builds the same objects for itself. A task then names those, and does not carry them along.
`multiprocessing` would not do: it cannot tie a task to a process, and its workers run the caller's script again.
"""

import gc
import io
import os
import pickle
import subprocess
import sys
import threading
import traceback
from collections.abc import Callable, Hashable, Iterable, Sequence
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from queue import SimpleQueue
from typing import IO, Any, Generic, Self, TypeVar

from duomask.errors import DuomaskError

T = TypeVar("T")
Progress = Callable[[str, str], object]  # is told a stage, and the function that it is at or ""


@dataclass(frozen=True)
class Task(Generic[T]):
    """`do` and its result must pickle. Tasks that change the same object must be of one `chain`."""

    name: str
    do: Callable[[], T]
    chain: Hashable = None  # the tasks of a chain run in order, and all in one process


def _itself(built: object) -> list[object]:
    return [built]


class Team:
    """This process, and `jobs` - 1 workers."""

    def __init__(self, jobs: int = 1, progress: Progress | None = None) -> None:
        if jobs < 1:
            raise DuomaskError("jobs must be at least 1")
        self.progress: Progress = lru_cache(1)(progress or (lambda stage, function: None))  # told only of changes
        self._size = min(jobs, max(2, os.cpu_count() or 1))
        self._workers: list[_Worker] = []
        self._post = _Post([])
        self._change = threading.Condition()  # guards the rest
        self._waiting: list[tuple[Task[Any], Future[Any]]] = []
        self._owners: dict[Hashable, object] = {}
        self._failure: Exception | None = None
        self._is_over = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._change:
            self._is_over = True
            self._change.notify_all()
        for worker in self._workers:
            worker.end()

    def start(self, build: Callable[[], T], landmarks: Callable[[T], Iterable[object]] = _itself) -> T:
        """Every process calls `build`. Each of the `landmarks` in its result stands for its twins in the others."""
        if self._size > 1:
            briefing = sys.getrecursionlimit(), gc.get_threshold(), pickle.dumps((build, landmarks))
            for _ in range(self._size - 1):
                self._workers.append(worker := _Worker())
                threading.Thread(target=self._drive, args=(worker, briefing), daemon=True).start()
        built = build()
        self._post = _Post(landmarks(built))
        return built

    def run(self, stage: str, tasks: Sequence[Task[T]]) -> dict[str, T]:
        """The results, by name. If tasks fail, it raises the error of the first, and the team is of no more use."""
        entries: list[tuple[Task[T], Future[T]]] = [(task, Future()) for task in tasks]
        with self._change:
            self._waiting = list(entries)
            entry = self._take(self)
            self._change.notify_all()
        while entry and not self._failure:
            task, future = entry
            self.progress(stage, task.name)
            try:
                future.set_result(task.do())
            except DuomaskError as error:
                future.set_exception(error)
                break
            entry = self._take(self)
        results = {}
        for task, future in entries:
            if not future.done():
                self.progress(stage, task.name)
            self._await(future)
            results[task.name] = future.result()
        return results

    def _await(self, future: Future[Any]) -> None:
        with self._change:
            self._change.wait_for(lambda: self._failure or future.done())
        if self._failure:
            raise self._failure

    def _take(self, member: object) -> tuple[Task[Any], Future[Any]] | None:
        with self._change:
            for number, (task, _) in enumerate(self._waiting):
                if task.chain is None or self._owners.setdefault(task.chain, member) is member:
                    return self._waiting.pop(number)
        return None

    def _drive(self, worker: "_Worker", briefing: object) -> None:
        """A worker gets no task until it is ready, so a small job does not wait for it."""
        try:
            if error := pickle.loads(worker.ask(briefing))[1]:
                raise error
            while True:
                with self._change:
                    entry = self._change.wait_for(lambda: self._is_over or self._take(worker))
                if not isinstance(entry, tuple):
                    return
                task, future = entry
                result, error = self._post.unpack(worker.ask(self._post.pack(task.do)))
                if error and not isinstance(error, DuomaskError):
                    raise error
                with self._change:
                    future.set_exception(error) if error else future.set_result(result)
                    self._change.notify_all()
        except Exception as error:
            with self._change:
                self._failure = self._failure or error
                self._change.notify_all()


class _Post:
    """Pickles a landmark as its number."""

    def __init__(self, landmarks: Iterable[object]) -> None:
        self._landmarks = list(landmarks)
        self._numbers = {id(landmark): number for number, landmark in enumerate(self._landmarks)}

    def pack(self, message: object) -> bytes:
        numbers = self._numbers

        class Packer(pickle.Pickler):
            def persistent_id(self, part: object) -> int | None:
                return numbers.get(id(part))

        Packer(packed := io.BytesIO()).dump(message)
        return packed.getvalue()

    def unpack(self, packed: bytes) -> Any:
        landmarks = self._landmarks

        class Unpacker(pickle.Unpickler):
            def persistent_load(self, number: int) -> object:
                return landmarks[number]

        return Unpacker(io.BytesIO(packed)).load()


class _Worker:
    def __init__(self) -> None:
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path)), "OPENBLAS_NUM_THREADS": "1"}
        command = [sys.executable, "-P", "-c", f"import {__name__} as team; team.serve()"]
        try:
            self._process = subprocess.Popen(
                command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, env=environment
            )
        except OSError as error:
            raise DuomaskError(f"cannot start a worker process: {error.strerror}", hint="use fewer jobs") from None

    def ask(self, request: object) -> bytes:
        process = self._process
        assert process.stdin and process.stdout
        try:
            _send(request, process.stdin)
            return bytes(pickle.load(process.stdout))
        except (OSError, EOFError, pickle.UnpicklingError):
            status = process.wait()
            how = f"was killed by signal {-status}" if status < 0 else f"ended with status {status}"
            hint = "if it ran out of memory, allow more or use fewer jobs"
            raise DuomaskError(f"a worker process {how}", hint=hint) from None

    def end(self) -> None:
        with suppress(OSError), self._process:  # closes the pipes, and waits
            self._process.kill()


def _send(message: object, pipe: IO[bytes]) -> None:
    pickle.dump(message, pipe)
    pipe.flush()


def serve() -> None:
    """A worker's whole life. Each answer is a result and an error, one of them None."""
    answers, sys.stdout = sys.stdout.buffer, sys.stderr
    requests: SimpleQueue[Any] = SimpleQueue()
    threading.Thread(target=_listen, args=(requests,), daemon=True).start()
    recursion_limit, thresholds, recipe = requests.get()
    sys.setrecursionlimit(recursion_limit)
    gc.set_threshold(*thresholds)
    post = _Post([])

    def get_ready() -> None:
        nonlocal post
        build, landmarks = pickle.loads(recipe)
        post = _Post(landmarks(build()))

    _send(pickle.dumps(_outcome(get_ready)), answers)
    while True:
        _send(post.pack(_outcome(lambda: post.unpack(requests.get())())), answers)


def _listen(requests: SimpleQueue[Any]) -> None:
    """Ends the worker as soon as its parent is gone, even in the middle of a task."""
    try:
        while True:
            requests.put(pickle.load(sys.stdin.buffer))
    finally:
        os._exit(0)


def _outcome(do: Callable[[], T]) -> tuple[T | None, Exception | None]:
    try:
        return do(), None
    except MemoryError:  # what filled the memory is freed only once this block is left
        pass
    except Exception as error:
        error.add_note("In a worker:\n" + "".join(traceback.format_tb(error.__traceback__)))
        return None, error
    return None, MemoryError()
