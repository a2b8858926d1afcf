"""Which tasks and matchers a sweep covers."""

from pathlib import Path

from matchbench.errors import UserError
from matchbench.matchers.catalogue import ResolvedMatcher, precisions_for
from matchbench.matchers.interface import NATIVE, PRECISIONS
from matchbench.reporter import Reporter
from matchbench.runner.machines import Machine
from matchbench.runner.pictures import find_image_folder
from matchbench.runner.plan import Plan
from matchbench.study.results import Results


def choose_tasks(plan: Plan, results: Results) -> None:
    """Fills in the plan's tasks, and where their images are."""
    sweep = plan.sweep
    if not results.tasks:
        raise UserError(f"{plan.study.root} has no task yet. `matchbench import` adds one.")
    for name in sweep.tasks or results.tasks:
        if name not in results.tasks:
            raise UserError(f"The study has no task {name!r}. It has {', '.join(map(repr, results.tasks))}.")
        task = plan.tasks[name] = results.tasks[name]
        if folder := sweep.images and find_image_folder(task, sweep.images):
            plan.found_folders[name] = folder
        plan.images[name] = plan.study.image_paths(task, folder)
    if sweep.images and not plan.found_folders:
        first = task.views_of(task.resource_pairs[0])[0].name
        raise UserError(f"{sweep.images} holds none of these tasks' images, such as {first} as it was imported.")


def choose_matchers(plan: Plan, results: Results, machine: Machine, reporter: Reporter) -> list[ResolvedMatcher]:
    """The matchers to run on this machine, which are also noted in the plan."""
    known = results.platforms.get(machine.platform.name)
    if known and known.identity != machine.platform.identity:
        raise UserError(
            f"The study's platform {known.name!r} is other hardware, or has other thread limits "
            f"({', '.join(known.hardware.values())}). Give this machine a name of its own with --platform."
        )
    specs = plan.sweep.matchers
    if not specs:
        needs = machine.survey()
        specs = [name for name, need in needs.items() if not need]
        for need in dict.fromkeys(filter(None, needs.values())):
            reporter.note(
                f"Not run: {', '.join(name for name in needs if needs[name] == need)}. Needs {need.rstrip('.')}."
            )
    chosen: dict[str, ResolvedMatcher] = {}
    for spec in dict.fromkeys(specs):
        stored = results.matchers.get(spec)
        if stored and stored.spec != spec:
            reporter.note(f"{spec} is only scored from its stored matches. To run it, name its code: {stored.spec}.")
            continue
        matcher = machine.resolve(spec)
        info = matcher.info
        if chosen.setdefault(info.name, matcher).info.identity != info.identity:
            raise UserError(f"Two of these matchers are called {info.name!r}. Give each class a `name` of its own.")
        if plan.matchers.setdefault(info.name, info).identity != info.identity:
            raise UserError(f"{info.name} has other settings or checkpoints on {machine.platform.name} than elsewhere.")
        if not precisions_for(matcher, plan.sweep.precisions, machine.device):
            raise UserError(f"{info.name} has none of the precisions asked for. It has {', '.join(info.precisions)}.")
        if info.name in results.matchers and results.matchers[info.name].identity != info.identity:
            _refuse_namesake(plan, results, matcher)
            reporter.note(
                f"{info.name} has changed (its code, settings or checkpoints), so its earlier rows are stale."
            )
    offered = {*PRECISIONS, NATIVE, *(precision for ready in chosen.values() for precision in ready.info.precisions)}
    if chosen and (unknown := set(plan.sweep.precisions or ()) - offered):
        raise UserError(f"There is no precision {min(unknown)!r}. These matchers take {', '.join(sorted(offered))}.")
    return list(chosen.values())


def _refuse_namesake(plan: Plan, results: Results, matcher: ResolvedMatcher) -> None:
    """Another class of the same name must not pass for an edit, which would make the first one's rows stale."""
    stored, inputs = results.matchers[matcher.info.name], matcher.inputs
    if not inputs or plan.sweep.redo:
        return
    if known := plan.study.inputs(stored):
        other = (known.file, known.class_name) != (inputs.file, inputs.class_name) and Path(known.file).exists()
    else:
        other = stored.spec != matcher.info.spec
    if other and any(unit.status == "ok" and unit.origin.matcher == stored.name for unit in results.stored_units):
        where = f"{known.file}:{known.class_name}" if known else stored.spec
        raise UserError(
            f"The study already has another matcher called {stored.name!r}, from {where}. To keep both, give "
            f'{inputs.class_name} a name of its own (name = "..."). To replace the earlier one, add --redo.'
        )
