"""A worker process, so that a matcher's crash, hang or out-of-memory never reaches the sweep.

The parent sends a generator function and its arguments; the worker sends back each value that it yields.
"""

import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from typing import Any, Self, TypeVar

from matchbench.workers.failures import WorkerFailure, describe_exit, kernel_kills, with_output
from matchbench.workers.lifetime import kill_descendants

TIMEOUT_S = 600.0
MAX_OUTPUT_MIB = 64  # printed between two answers
KEPT_OUTPUT_BYTES = 8000
WAITING_ANSWERS = 4  # the worker then waits, which bounds the parent's memory
T = TypeVar("T")


class Worker:
    """Use it from the thread that made it: on Linux the process ends with that thread."""

    def __init__(self, environment: Mapping[str, str | None] | None = None, timeout_s: float = TIMEOUT_S) -> None:
        """`environment` changes the worker's variables; None removes one. `timeout_s` is the longest silence."""
        self.timeout_s = timeout_s
        variables = {k: v for k, v in {**os.environ, **(environment or {})}.items() if v is not None}
        self._kernel_kills = kernel_kills()
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "matchbench.workers.worker", str(os.getpid())],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env=variables,
            start_new_session=True,  # Ctrl-C is for the parent to handle
        )
        self._messages: queue.SimpleQueue[tuple[str, Any]] = queue.SimpleQueue()
        self._room, self._closed = threading.Semaphore(WAITING_ANSWERS), False
        self._output, self._output_bytes = b"", 0
        self._output_reader = threading.Thread(target=self._read_output, daemon=True)
        self._output_reader.start()
        threading.Thread(target=self._read_answers, daemon=True).start()
        self._send(sys.path)  # so that the worker finds the modules that the caller finds

    def stream(self, function: Callable[..., Iterator[T]], *arguments: object) -> Iterator[T]:
        """Yields what `function` yields in the worker. After a WorkerFailure the worker is gone."""
        self._send((function, arguments))
        while True:
            try:
                kind, value = self._messages.get(timeout=self.timeout_s)
            except queue.Empty:
                kind, value = (
                    "raised",
                    WorkerFailure("failed", f"No answer in {self.timeout_s:g} s, so it was stopped."),
                )
            self._room.release()
            if kind == "returned":
                return
            if kind == "yielded":
                yield value
                continue
            if kind == "ended":
                with suppress(subprocess.TimeoutExpired):
                    self._process.wait(5)
            code = self._process.poll()
            self.kill()
            self._output_reader.join(1)
            output, killed = self._output.decode(errors="replace"), kernel_kills() > self._kernel_kills
            raise with_output(describe_exit(code, output, killed) if kind == "ended" else value, output, killed)

    def kill(self) -> None:
        """Ends the worker and what it started. Any thread may call this."""
        if self._process.poll() is None:
            kill_descendants(self._process.pid)
        if sys.platform != "win32":
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._process.pid, signal.SIGKILL)
        self._process.kill()
        self._process.wait()

    def close(self) -> None:
        self.kill()
        self._closed = True
        self._room.release()
        assert self._process.stdin
        with suppress(OSError):
            self._process.stdin.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _send(self, message: object) -> None:
        assert self._process.stdin
        with suppress(OSError):  # a dead worker shows as the end of its answers
            pickle.dump(message, self._process.stdin, pickle.HIGHEST_PROTOCOL)
            self._process.stdin.flush()

    def _read_answers(self) -> None:
        assert self._process.stdout
        with self._process.stdout as answers, suppress(Exception):
            while self._room.acquire() and not self._closed:
                self._messages.put(pickle.load(answers))
                self._output_bytes = 0
        self._messages.put(("ended", None))

    def _read_output(self) -> None:
        """Keeps only the end of what the worker prints."""
        assert self._process.stderr
        with self._process.stderr as output:
            while chunk := os.read(output.fileno(), 2**16):
                self._output = (self._output + chunk)[-KEPT_OUTPUT_BYTES:]
                self._output_bytes += len(chunk)
                if self._output_bytes > MAX_OUTPUT_MIB << 20:
                    reason = (
                        f"It printed more than the limit of {MAX_OUTPUT_MIB} MiB for one result, so it was stopped."
                    )
                    self._messages.put(("raised", WorkerFailure("failed", reason)))
                    return
