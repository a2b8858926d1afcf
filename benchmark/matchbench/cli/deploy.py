"""matchbench deploy"""

import shlex
from pathlib import Path
from typing import Annotated, cast

from typer import Argument, Option

from matchbench.cli.formatting import command_line
from matchbench.cli.sweep_options import Weights


def deploy(
    matcher: Annotated[str, Argument(help="A name or a variant, such as 'xfeat[backend=openvino]'.")],
    resolution: Annotated[int, Option(metavar="PX", help="To which the script resizes images.")],
    out: Annotated[Path, Option("--out", "-o", metavar="DIR", help="A new folder, or an earlier deployment.")],
    precision: Annotated[str | None, Option(metavar="P", help="Default: fp32, or native for ORB and SIFT.")] = None,
    estimator: Annotated[str | None, Option(metavar="LABEL", help="Adds pose estimation to the script.")] = None,
    sizing: Annotated[str, Option(metavar="longest|shortest|original", help="What the resolution is of.")] = "longest",
    device: Annotated[str, Option(metavar="cpu|cuda", help="On which it is to run.")] = "cpu",
    weights: Weights = None,
) -> None:
    """Write a pipeline as a folder that runs without torch and without matchbench."""
    from matchbench.deployment import folder
    from matchbench.geometry.camera import Sizing

    made = folder.deploy(matcher, out, resolution, precision, estimator, device, weights, cast(Sizing, sizing))
    megabytes = sum((out / name).stat().st_size for name in made.files) / 1e6
    print(f"{out} holds {made.matcher} at {made.resolution} px ({made.precision}), {megabytes:.1f} MB. Next:")
    print(f"  pip install -r {shlex.quote(str(out / 'requirements.txt'))}")
    print(f"  python {shlex.quote(str(out / 'match.py'))}")
    print(f"To measure it on a machine without torch:\n  {command_line('run', 'STUDY', '--matchers', out.absolute())}")
