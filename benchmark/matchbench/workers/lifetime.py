"""Makes sure that neither a worker nor anything that it starts outlives the run, however the run ends."""

import ctypes
import os
import signal
import sys
import threading
import time
from contextlib import suppress
from typing import NoReturn

import psutil

PR_SET_PDEATHSIG, PR_SET_CHILD_SUBREAPER = 1, 36


def end_with(parent: int) -> None:
    """Call it first in a worker. On Linux it forks: the caller goes on in the child, under a guard process."""
    if sys.platform != "linux":
        threading.Thread(target=_watch, args=(parent,), daemon=True).start()
        return
    guard, awaited = os.getpid(), {signal.SIGTERM, signal.SIGCHLD}
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)  # if it was inherited as ignored, it would never arrive
    unblocked = signal.pthread_sigmask(signal.SIG_BLOCK, awaited)
    _attach(parent, signal.SIGTERM)
    if worker := os.fork():
        os.closerange(0, 3)  # so that the pipes close when the worker ends
        _guard(worker, awaited)
    signal.pthread_sigmask(signal.SIG_SETMASK, unblocked)
    _attach(guard, signal.SIGKILL)


def kill_descendants(pid: int) -> None:
    with suppress(psutil.Error):
        for process in psutil.Process(pid).children(recursive=True):
            with suppress(psutil.Error):
                process.kill()


def _attach(parent: int, on_its_death: signal.Signals) -> None:
    """Also adopts orphans, so that a helper that detaches itself still counts as a child."""
    prctl = ctypes.CDLL(None).prctl
    prctl(PR_SET_PDEATHSIG, on_its_death)
    prctl(PR_SET_CHILD_SUBREAPER, 1)
    if os.getppid() != parent:
        os._exit(1)


def _guard(worker: int, awaited: set[signal.Signals]) -> NoReturn:
    """Waits for the end of the worker or of the run, kills what is left, and exits as the worker did."""
    ended, status = 0, signal.SIGKILL.value
    while not ended and signal.sigwait(awaited) == signal.SIGCHLD:
        ended, status = os.waitpid(worker, os.WNOHANG)
    with suppress(ChildProcessError):
        while True:  # a process may start another just before it is killed
            kill_descendants(os.getpid())
            os.wait()
    code = os.waitstatus_to_exitcode(status)
    if code < 0:
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        with suppress(OSError):  # SIGKILL has no handler to reset
            signal.signal(-code, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_SETMASK, ())
        os.kill(os.getpid(), -code)
    os._exit(code)


def _watch(parent: int) -> None:
    while psutil.pid_exists(parent):
        time.sleep(1)
    kill_descendants(os.getpid())
    os._exit(1)
