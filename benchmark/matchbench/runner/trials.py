"""Expands a sweep into trials: each is a task, a configuration and some pairs."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path

from matchbench.errors import UserError
from matchbench.geometry.estimators import Estimator
from matchbench.matchers.builtin import BUILTINS
from matchbench.matchers.catalogue import precisions_for
from matchbench.matchers.constants import require_as_imported
from matchbench.matchers.interactive import class_spec
from matchbench.matchers.interface import NATIVE, ON_REQUEST, PRECISIONS, ResolvedMatcher
from matchbench.matchers.settings import HIDDEN, join_variant, offered, read_changes, spelt, split_variant
from matchbench.records.configuration import Configuration
from matchbench.reporter import Reporter
from matchbench.runner.machines import Machine
from matchbench.runner.sweep import RESOLUTIONS, Sweep
from matchbench.study.results import Results
from matchbench.study.schema import Origin
from matchbench.tasks.manifest import Task

MAX_VARIANTS = 2000


@dataclass(frozen=True)
class RunContext:
    """The study, options and machines with which trials are planned and run."""

    results: Results  # as they were when the run began
    sweep: Sweep
    machines: Sequence[Machine]  # the first does the accuracy work
    tasks: dict[str, Task]
    images: dict[str, list[Path | None]]  # for each task, the file of each view
    found_folders: dict[str, Path]  # by --images
    scratch: Path
    reporter: Reporter


@dataclass(frozen=True)
class Trial:
    task: Task
    configuration: Configuration
    matcher: ResolvedMatcher
    machine: Machine
    pairs: tuple[int, ...] | None = None  # all by default; a trial on fewer stores no row and measures no resources

    def origin(self, pairs_digest: str) -> Origin:
        return Origin(
            task=self.task.name,
            **self.configuration._asdict(),
            platform=self.machine.platform.name,
            pairs_digest=pairs_digest,
            matcher_identity=self.matcher.info.identity,
            platform_identity=self.machine.platform.identity,
            libraries=self.matcher.libraries,
        )


def expand(context: RunContext) -> list[Trial]:
    """Every task in every configuration of the sweep, on each machine."""
    sweep = context.sweep
    if sweep.estimators != (Estimator(),) and not (sweep.matchers or sweep.set) and context.results.matches:
        return []  # the stored correspondences are only scored again
    trials = []
    for machine in context.machines:
        matchers = [machine.resolve(spec) for spec in variant_specs(context, machine)]
        check_precisions(sweep, machine, matchers)
        for matcher in {(m.info.name, m.info.identity): m for m in matchers}.values():
            precisions = precisions_for(matcher, sweep.precisions, machine.device)
            resolutions = sweep.resolutions or ([matcher.deployed.resolution] if matcher.deployed else RESOLUTIONS)
            for resolution, precision in product(sorted({*resolutions}), precisions):
                configuration = Configuration(matcher.info.name, resolution, precision)
                trials += [Trial(task, configuration, matcher, machine) for task in context.tasks.values()]
    return trials


def variant_specs(context: RunContext, machine: Machine) -> list[str]:
    """The matchers that the sweep names, or else those that are ready, in each variant that it asks for."""
    return _variants(context.sweep, machine, _named_matchers(context, machine))


def _named_matchers(context: RunContext, machine: Machine) -> Iterator[str]:
    if not context.sweep.matchers:
        needs = machine.survey()
        for need in dict.fromkeys(filter(None, needs.values())):
            waiting = ", ".join(name for name in needs if needs[name] == need)
            context.reporter.note(f"Not run: {waiting}. Needs {need.rstrip('.')}.")
        yield from (name for name, need in needs.items() if not need)
    for matcher in dict.fromkeys(context.sweep.matchers or ()):
        if isinstance(matcher, type):
            spec = class_spec(matcher, context.scratch)
            require_as_imported(matcher, machine.resolve(spec).constants)
            yield spec
        elif (stored := context.results.matchers.get(matcher)) and (stored.spec != matcher or HIDDEN.search(matcher)):
            context.reporter.note(
                f"{matcher} is only scored from its stored matches. To run it, name its code: {stored.spec}."
            )
        else:
            yield matcher


def _variants(sweep: Sweep, machine: Machine, specs: Iterator[str]) -> list[str]:
    """The cross product of --set for each matcher, over the keys that it has and that its name does not fix."""
    values = {key: [*dict.fromkeys(map(spelt, listed))] for key, listed in (sweep.set or {}).items()}
    variants, used, fixed, offers = list[str](), set[str](), set[str](), []
    for base, typed in map(split_variant, specs):
        declared = BUILTINS[base].declared if base in BUILTINS else machine.resolve(base).declared
        varied = {key: listed for key, listed in values.items() if key in declared and key not in typed}
        used |= varied.keys()
        fixed |= typed.keys()
        offers.append(offered(base, declared))
        if len(variants) + math.prod(map(len, varied.values())) > MAX_VARIANTS:
            raise UserError(f"--set gives more than the limit of {MAX_VARIANTS:,} variants.")
        for chosen in product(*varied.values()):
            settings = typed | dict(zip(varied, chosen, strict=True))
            read_changes(base, declared, settings)  # refuses a value before anything is downloaded
            variants.append(join_variant(base, settings))
    if twice := (values.keys() - used) & fixed:
        raise UserError(f"{min(twice)} is given both in a matcher's name and with --set. Give it once.")
    if unknown := values.keys() - used:
        raise UserError(f"None of these matchers has a setting {min(unknown)!r}. {' '.join(dict.fromkeys(offers))}")
    return variants


def check_precisions(sweep: Sweep, machine: Machine, matchers: list[ResolvedMatcher]) -> None:
    for matcher in matchers:
        if not precisions_for(matcher, sweep.precisions, machine.device):
            has = ", ".join(matcher.info.precisions)
            raise UserError(f"{matcher.info.name} has none of the precisions asked for. It has {has}.")
    known = {
        *PRECISIONS,
        *ON_REQUEST,
        NATIVE,
        *(precision for matcher in matchers for precision in matcher.info.precisions),
    }
    if matchers and (unknown := {*(sweep.precisions or ())} - known):
        raise UserError(f"There is no precision {min(unknown)!r}. These matchers take {', '.join(sorted(known))}.")
