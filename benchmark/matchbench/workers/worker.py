"""The main loop of a worker process; `process.Worker` is its other end."""

import os
import pickle
import sys
from contextlib import suppress
from pathlib import Path

from matchbench.telemetry import turn_telemetry_off
from matchbench.workers.lifetime import end_with


def main() -> None:
    end_with(int(sys.argv.pop()))
    from matchbench.workers.failures import describe_exception  # after the fork, so that the guard stays small

    turn_telemetry_off()  # also for the libraries that a user's matcher imports
    with suppress(OSError):  # when memory runs out, Linux is to end this process and not the sweep
        Path("/proc/self/oom_score_adj").write_text("1000")
    # The pipes move aside, so that a matcher that prints or reads cannot garble them.
    requests, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)

    def answer(kind: str, value: object) -> None:
        answers.write(pickle.dumps((kind, value), pickle.HIGHEST_PROTOCOL))
        answers.flush()

    sys.path[:] = pickle.load(requests)
    while requests.peek(1):
        try:
            function, arguments = pickle.load(requests)
            for value in function(*arguments):
                answer("yielded", value)
            answer("returned", None)
        except BaseException as error:  # a matcher may also call sys.exit
            sys.stdout.flush()
            answer("raised", describe_exception(error))


if __name__ == "__main__":
    main()
