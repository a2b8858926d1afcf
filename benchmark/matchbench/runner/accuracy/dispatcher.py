"""Keeps all lanes busy with matching jobs."""

import threading
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Protocol

from matchbench.errors import UserError
from matchbench.runner.machines import Lane, LaneLost
from matchbench.runner.matching import Matched, MatchJob
from matchbench.workers.failures import WorkerFailure


class Receiver(Protocol):
    """Takes the results of all jobs of one configuration."""

    @property
    def failed(self) -> bool: ...

    def add(self, matched: Matched) -> None: ...

    def fail(self, failure: WorkerFailure) -> None: ...


@dataclass(frozen=True, eq=False)
class Order:
    job: MatchJob
    receivers: tuple[Receiver, ...]  # one for each of the job's matchers
    alone: bool = False  # in a fresh process, with nothing beside it on its host

    @property
    def failed(self) -> bool:
        return all(receiver.failed for receiver in self.receivers)

    @property
    def memory_gib(self) -> float:
        return max(matcher.memory_gib for matcher in self.job.matchers)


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
            process_key: Hashable = None
            while order := self._take(lane, process_key):
                if order.alone or order.job.process_key != process_key:
                    lane.rest()
                process_key = order.job.process_key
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
        done, again = 0, [order]
        try:
            for results in lane.run(order.job):
                if self._error or order.failed:
                    return False
                for receiver, matched in zip(order.receivers, results, strict=True):
                    receiver.add(matched)
                done += 1
            return True
        except WorkerFailure as failure:
            if len(order.receivers) > 1:  # each variant is tried by itself, so that only the one at fault fails
                variants = zip(order.job.matchers, order.receivers, strict=True)
                again = [Order(replace(order.job, matchers=(matcher,)), (receiver,)) for matcher, receiver in variants]
            elif failure.status == "oom" and not order.alone:  # its neighbours may have taken the memory
                again = [replace(order, alone=True)]
            elif not self._error:
                order.receivers[0].fail(failure)
            return False
        finally:
            with self._changed:
                del self._running[lane]
                if rest := order.job.pairs[done:]:
                    self._waiting[:0] = [replace(each, job=replace(each.job, pairs=rest)) for each in again]
                self._changed.notify_all()

    def _take(self, lane: Lane, process_key: Hashable) -> Order | None:
        """The next order that fits beside those running, and for preference one that needs no new process."""
        with self._changed:
            while not self._error:
                self._waiting = [order for order in self._waiting if not order.failed]
                fitting = [order for order in self._waiting if self._fits(lane, order)]
                if fitting:
                    order = next((order for order in fitting if order.job.process_key == process_key), fitting[0])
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
        # Each GPU is fed by one lane, which keeps its networks loaded from one job to the next.
        if order.job.matchers[0].gpu and lane is not next(other for other in self._lanes if other.gpu == lane.gpu):
            return False
        together = [order, *(running for other, running in self._running.items() if other.host == lane.host)]
        return len(together) == 1 or (
            not any(each.alone for each in together) and sum(each.memory_gib for each in together) <= lane.memory_gib
        )

    def _stop(self, error: BaseException) -> None:
        with self._changed:
            self._error = self._error or error
            self._changed.notify_all()
        for lane in list(self._lanes):
            lane.interrupt()
