"""A lane runs one matching job at a time, and the dispatcher keeps all lanes busy."""

import threading
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Protocol

from matchbench.errors import UserError
from matchbench.matchers.catalogue import ENVIRONMENT
from matchbench.meters.cuda import only_visible
from matchbench.runner.matching import THREADS, Matched, MatchJob, match_pairs
from matchbench.workers.failures import WorkerFailure
from matchbench.workers.process import Worker

THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")
ACCURACY_ENVIRONMENT = {
    **ENVIRONMENT,
    **dict.fromkeys(THREAD_VARIABLES, str(THREADS)),
    # glibc keeps large blocks instead of faulting them in for each image, which halves a network's time on a CPU.
    "MALLOC_MMAP_THRESHOLD_": str(2**30),
    "MALLOC_TRIM_THRESHOLD_": str(2**31 - 1),
}


class LaneLost(Exception):
    """The lane's machine is gone, through no fault of the job."""


class Lane(Protocol):
    host: str  # lanes on one host share its memory
    memory_gib: float  # free on that host
    gpu: str  # the UUID of the GPU that its jobs use, or empty

    def run(self, job: MatchJob) -> Iterator[Matched]:
        """Yields the job's pairs in order. It may stop early, and is then given the rest again."""

    def interrupt(self) -> None:
        """Called from another thread, to make `run` end soon."""

    def rest(self) -> None:
        """Frees what the lane holds. It can run again afterwards."""


class LocalLane:
    host = "local"

    def __init__(self, memory_gib: float, gpu: str, timeout_s: float) -> None:
        self.memory_gib, self.gpu = memory_gib, gpu
        self._timeout_s = timeout_s
        self._worker: Worker | None = None

    def run(self, job: MatchJob) -> Iterator[Matched]:
        if not self._worker:
            self._worker = Worker({**ACCURACY_ENVIRONMENT, **only_visible(job.device)}, self._timeout_s)
        return self._worker.stream(match_pairs, job)

    def interrupt(self) -> None:
        if worker := self._worker:
            worker.kill()

    def rest(self) -> None:
        worker, self._worker = self._worker, None
        if worker:
            worker.close()


class Receiver(Protocol):
    """Takes the results of all jobs of one configuration."""

    @property
    def failed(self) -> bool: ...

    def add(self, matched: Matched) -> None: ...

    def fail(self, failure: WorkerFailure) -> None: ...


@dataclass(frozen=True, eq=False)
class Order:
    job: MatchJob
    receiver: Receiver
    alone: bool = False  # in a fresh process, with nothing beside it on its host


class Dispatcher:
    def __init__(self, lanes: Sequence[Lane], notify: Callable[[str], None]) -> None:
        self._lanes = list(lanes)
        self._notify = notify
        self._changed = threading.Condition()
        self._waiting: list[Order] = []
        self._running: dict[Lane, Order] = {}
        self._error: BaseException | None = None

    def run(self, orders: Sequence[Order]) -> None:
        """Returns when every order is done or has failed. The longest should come first."""
        self._waiting = list(orders)
        threads = [threading.Thread(target=self._serve, args=(lane,), daemon=True) for lane in self._lanes]
        try:
            for thread in threads:
                thread.start()
            for thread in threads:
                thread.join()
        except KeyboardInterrupt as interrupt:
            self._stop(interrupt)
            for thread in threads:
                thread.join(2)
        if self._error:
            raise self._error
        if self._waiting:
            raise UserError("Every worker of the cluster was lost. What was done is kept: start them and run again.")

    def _serve(self, lane: Lane) -> None:
        try:
            model: Hashable = None
            while order := self._take(lane, model):
                if order.alone or order.job.model != model:
                    lane.rest()
                model = order.job.model
                if not self._carry_out(lane, order):
                    lane.rest()
        except LaneLost as lost:
            self._notify(f"{lost} Its pairs go to the other workers.")
            with self._changed:
                self._lanes.remove(lane)
                self._changed.notify_all()
        except BaseException as error:
            self._stop(error)
        finally:
            lane.rest()

    def _carry_out(self, lane: Lane, order: Order) -> bool:
        """Whether the lane's worker can take another job."""
        done, again, alone = 0, True, order.alone
        try:
            for matched in lane.run(order.job):
                if self._error or order.receiver.failed:
                    return False
                order.receiver.add(matched)
                done += 1
            return True
        except WorkerFailure as failure:
            # Its neighbours may have taken the memory, and that would be no result about this matcher.
            again = alone = failure.status == "oom" and not order.alone
            if not again and not self._error:
                order.receiver.fail(failure)
            return False
        finally:
            with self._changed:
                del self._running[lane]
                if again and (rest := order.job.pairs[done:]):
                    self._waiting.insert(0, Order(replace(order.job, pairs=rest), order.receiver, alone))
                self._changed.notify_all()

    def _take(self, lane: Lane, model: Hashable) -> Order | None:
        """The next order that fits beside those running, and for preference one that needs no new model."""
        with self._changed:
            while not self._error:
                self._waiting = [order for order in self._waiting if not order.receiver.failed]
                fitting = [order for order in self._waiting if self._fits(lane, order)]
                if fitting:
                    order = next((order for order in fitting if order.job.model == model), fitting[0])
                    self._waiting.remove(order)
                    self._running[lane] = order
                    self._changed.notify_all()
                    return order
                if not self._running and not self._waiting:
                    self._changed.notify_all()
                    break
                lane.rest()
                self._changed.wait()
        return None

    def _fits(self, lane: Lane, order: Order) -> bool:
        # Each GPU is fed by one lane, which keeps its model loaded from one job to the next.
        if order.job.matcher.gpu and lane is not next(other for other in self._lanes if other.gpu == lane.gpu):
            return False
        together = [order, *(running for other, running in self._running.items() if other.host == lane.host)]
        return len(together) == 1 or (
            not any(each.alone for each in together)
            and sum(each.job.matcher.memory_gib for each in together) <= lane.memory_gib
        )

    def _stop(self, error: BaseException) -> None:
        with self._changed:
            self._error = self._error or error
            self._changed.notify_all()
        for lane in list(self._lanes):
            lane.interrupt()
