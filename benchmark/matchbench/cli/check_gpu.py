"""matchbench check-gpu"""

from pathlib import Path
from typing import Annotated

import typer


def check_gpu(
    device: Annotated[str, typer.Option(help="cuda, or cuda:1 for the second GPU.")] = "cuda",
    output: Annotated[Path, typer.Option("-o", "--output", help="A folder for the raw records.")] = Path("gpu-check"),
) -> None:
    """Check the GPU memory, energy and precision meters against known loads."""
    from matchbench.checks import gpu
    from matchbench.errors import UserError
    from matchbench.files import write_atomic
    from matchbench.meters import cuda
    from matchbench.meters.lock import machine_lock
    from matchbench.meters.platform import detect_platform

    found, reason = cuda.gpus()
    if device == "cpu" or not found:
        raise UserError(f"check-gpu needs an NVIDIA GPU{', and ' + reason if reason else ''}.")
    platform, device = detect_platform(device, None)
    write_atomic(output / "platform.json", platform.model_dump_json(indent=2).encode())
    typer.echo(platform.name)
    failed = []
    with machine_lock(True, typer.echo):
        for check in gpu.check_gpu(device, output):
            typer.echo(f"{check.result.replace('failed', 'FAILED'):8} {check.name}: {check.text}")
            failed += [check.name] if check.result == "failed" else []
    typer.echo(f"The raw records are in {output}.")
    if failed:
        raise UserError(f"Do not rely on this GPU's figures until these checks pass: {', '.join(failed)}.")
