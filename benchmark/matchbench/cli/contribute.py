"""matchbench contribute"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from matchbench.cli import sweep_options as shared
from matchbench.cli.formatting import command_line, counted


def contribute(
    study: Annotated[Path, Argument(help="The published study, which is only read.")] = Path("data"),
    platform: shared.Platform = None,
    minutes: Annotated[float, Option(metavar="N", help="Run it again to go on.")] = 30,
    out: Annotated[Path, Option("--out", "-o", metavar="DIR", help="For the work and the file.")] = Path(
        "matchbench-contribution"
    ),
    download: Annotated[bool, Option("--download", help="Fetch the checkpoints of the study's matchers.")] = False,
    matchers: shared.Matchers = None,
    tasks: Annotated[list[str] | None, Option(metavar="A,B", help="Default: all whose images are here.")] = None,
    resolutions: Annotated[list[str] | None, Option(metavar="PX,PX", help="Default: 128,256,512,1024.")] = None,
    precisions: Annotated[list[str] | None, Option(metavar="A,B", help="Default: all on a GPU, fp32 on a CPU.")] = None,
    device: shared.Device = None,
    cores: shared.Cores = None,
    weights: shared.Weights = None,
) -> None:
    """Measure this machine for the published study, and write one small file to send."""
    from matchbench.cli.terminal import TerminalReporter
    from matchbench.runner import contribute as contributing

    with TerminalReporter() as reporter:
        done = contributing.contribute(
            study,
            out,
            platform=platform,
            minutes=minutes,
            matchers=shared.read_list(matchers),
            download=download,
            tasks=shared.read_tasks(tasks),
            resolutions=shared.read_resolutions(resolutions),
            precisions=shared.read_list(precisions),
            device=device,
            cores=cores,
            weights=weights,
            reporter=reporter,
        )
    for failure in done.failures:
        print(f"{failure.slot} failed, and is left out: {failure.reason}")
    if done.left:
        print(f"There was no time for {counted(len(done.left), 'configuration')}. The same command goes on.")
    if disturbed := sum(unit.disturbed for unit in done.results.resources):
        print(f"Other work disturbed {counted(disturbed, 'row')}. Run the same command again when the machine is idle.")
    resources, scores = len(done.results.resources), len(done.results.scores)
    print(
        f"{done.file} ({done.file.stat().st_size / 1000:,.0f} kB) has {counted(resources, 'resource row')} and "
        f"{counted(scores, 'accuracy row')}. Send it, or add it yourself:"
    )
    print(f"  {command_line('merge', done.file, '-o', study)}")
