"""The options for limits, which `choose` and `tune` share."""

from typing import TYPE_CHECKING, Annotated

from typer import Option

from matchbench.errors import UserError

if TYPE_CHECKING:
    from matchbench.study.selection import Limits

NOTHING_FITS = 3  # the exit status

MaxTotalMs = Annotated[float | None, Option(metavar="N", help="The time to a pose.")]
MaxMs = Annotated[float | None, Option(metavar="N", help="The time for matching only.")]
MaxFrameMs = Annotated[float | None, Option(metavar="N", help="To a pose, with one image's features known.")]
MaxP95Ms = Annotated[float | None, Option(metavar="N", help="The 95th percentile of the time to a pose.")]
MaxMemory = Annotated[str | None, Option(metavar="SIZE", help="Such as 300MB.")]
MaxGib = Annotated[float | None, Option(metavar="N", help="The same, in GiB.")]
MaxTotalGib = Annotated[float | None, Option(metavar="N", help="CPU and GPU memory, where they are one.")]
MaxJ = Annotated[float | None, Option(metavar="N", help="The energy to match a pair.")]


def read_limits(max_memory: str | None, **limits: float | None) -> "Limits":
    from matchbench.study.selection import Limits, memory_gib

    if max_memory is not None and limits["max_gib"] is not None:
        raise UserError("Give --max-memory or --max-gib, not both.")
    return Limits(**limits | ({} if max_memory is None else {"max_gib": memory_gib(max_memory)}))
