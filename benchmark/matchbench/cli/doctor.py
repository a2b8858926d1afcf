"""matchbench doctor"""

from typing import Annotated

import typer

MARKS = {"ok": ("ok", "green"), "empty": ("not measured", "yellow"), "warning": ("warning", "yellow")}


def doctor(
    device: Annotated[str | None, typer.Option(help="cpu, cuda or cuda:1 (default: cuda if there is a GPU).")] = None,
) -> None:
    """Show the devices, sensors and settings that affect measurements. It changes nothing."""
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    from matchbench.checks.doctor import diagnose
    from matchbench.meters.hardware import Hardware
    from matchbench.meters.platform import detect_platform

    platform, device = detect_platform(device, None)
    facts, findings = Table.grid(padding=(0, 2)), Table.grid(padding=(0, 2))
    for label, value in {**platform.hardware, **platform.settings, **platform.software}.items():
        facts.add_row(label, value)
    findings.add_column(no_wrap=True)
    findings.add_column(no_wrap=True)
    findings.add_column(overflow="fold")
    for finding in diagnose(platform, Hardware(device), device):
        findings.add_row(Text(*MARKS[finding.level]), finding.topic, f"{finding.text}\n{finding.remedy}".strip())
    console = Console(markup=False, highlight=False)
    for part in (Text(f"Platform: {platform.name}, on {device}", "bold"), "", facts, "", findings):
        console.print(part)
