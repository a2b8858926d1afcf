"""Resource jobs for the matchers in probes.py."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from matchbench.matchers.catalogue import resolve
from matchbench.runner.resources import ResourceJob, ResourcePair

PROBES = Path(__file__).with_name("probes.py")
BRIEF = {"idle_s": 0, "energy_min_s": 0.2, "sample_period_s": 0.02}


@dataclass(frozen=True)
class BriefJob(ResourceJob):
    """All the calls of its protocol, without the long waits."""

    @property
    def procedure(self):
        return super().procedure.model_copy(update=BRIEF)


def make_job(folder, probe, protocol="quick", tasks=1, device="cpu", max_ms=None, timeout_s=60):
    """`protocol` may also be "brief"."""

    def pair(label):
        np.save(folder / f"{label}.npy", np.full((32, 32, 3), label, np.uint8))
        return ResourcePair(folder / f"{label}.npy", folder / f"{label}.npy")

    pairs = {f"task{task}": [pair(10 * task + number) for number in range(4)] for task in range(tasks)}
    kind, protocol = (BriefJob, "full") if protocol == "brief" else (ResourceJob, protocol)
    return kind(resolve(f"{PROBES}:{probe}"), "native", device, protocol, pairs, max_ms, timeout_s)


def write_tree(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(f"{text}\n")
    return root
