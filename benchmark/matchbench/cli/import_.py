"""`matchbench import`"""

from copy import copy
from dataclasses import fields
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from matchbench.cli.formatting import command_line, counted, tune_command
from matchbench.tasks.formats import FORMATS


class ImportCommand(TyperCommand):
    """Its help shows the options that all formats share, and those of the format that the command line names."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        ctx.meta["format"] = next((word for word in args if word in FORMATS), None)  # --help is acted on first
        return super().parse_args(ctx, args)

    def format_help(self, ctx: Any, formatter: Any) -> None:
        name, shown = ctx.meta.get("format"), copy(self)
        own = FORMATS[name].options if name else ()
        hidden = {option for format in FORMATS.values() for option in format.options if option not in own}
        shown.params = [parameter for parameter in self.params if parameter.name not in hidden]
        rows = "\n".join(f"{key:<12}{format.source}" for key, format in FORMATS.items() if name in (None, key))
        more = "" if name else "\n\n`matchbench import FORMAT --help` adds that format's own options."
        shown.help = f"{self.help}\n\n\b\n{rows}{more}"
        TyperCommand.format_help(shown, ctx, formatter)


def _option(metavar: str | None, text: str, *names: str) -> Any:
    return typer.Option(*names, help=text, metavar=metavar, show_default=False)


# fmt: off
def import_(
    format: Annotated[str, typer.Argument(metavar="FORMAT", help="One of the formats above.")],
    source: Annotated[Path, typer.Argument(metavar="SOURCE", help="The file, the folder or the data set's name.")],
    study: Annotated[Path, _option("DIR", "The study to add to. It is made if it is new.")],
    task: Annotated[str, _option("NAME", "The task's name.")],
    images: Annotated[Path | None, _option(
        "PATH", "The images' folder (trajectory: or a list, pattern or video).")] = None,
    pairs: Annotated[int | None, _option("N", "How many pairs. Default: all of a list, otherwise 100.")] = None,
    private: Annotated[bool | None, _option(
        None, "Keep the pictures, calibration and poses out of sites and exports.", "--private/--public")] = None,
    replace: Annotated[bool, _option(None, "Import over a different task of this name.", "--replace")] = False,
    invert_poses: Annotated[bool, _option(
        None, "The source's transforms point the other way.", "--invert-poses")] = False,
    axes: Annotated[str | None, _option("AXES", "The camera axes of the poses, such as opengl, ros or rub.")] = None,
    check: Annotated[bool, _option(
        None, "Test the reference on a few pairs. On by default.", "--check/--no-check")] = True,
    title: Annotated[str | None, _option("TEXT", "For the site: a heading.")] = None,
    description: Annotated[str | None, _option("TEXT", "For the site: what the pairs show.")] = None,
    credit: Annotated[str | None, _option("TEXT", "For the site: who made the images.")] = None,
    poses_from: Annotated[str | None, _option("TEXT", "For the site: what the reference is.")] = None,
    origin: Annotated[str | None, _option("TEXT", "For the site: where the source files can be had.")] = None,
    day_night: Annotated[bool | None, _option(None, "For the site: the pairs are day to night.", "--day-night")] = None,
    sizing: Annotated[str, _option(
        "RULE", "A resolution is the longest side (default), the shortest, or a cap on the original.")] = "longest",
    exif: Annotated[bool | None, _option(
        None, "The reference describes the pictures as EXIF turns them.", "--exif/--no-exif")] = None,
    accept_terms: Annotated[bool, _option(
        None, "You have agreed to the terms of the data set's owner.", "--accept-terms")] = False,
    bayer: Annotated[str | None, _option("PATTERN", "Demosaic BGGR, RGGB, GBRG or GRBG.")] = None,
    bayer1: Annotated[str | None, _option("PATTERN", "Another pattern, or none, for second images.")] = None,
    bounds: Annotated[tuple[float, float] | None, _option(
        "LOW HIGH", "The 16-bit counts that become 0 and 255. Default: from percentiles.")] = None,
    seed: Annotated[int, _option("N", "Choosing pairs: another seed draws others.")] = 0,
    min_baseline: Annotated[float | None, _option("LENGTH", "Choosing pairs: the least camera distance.")] = None,
    max_baseline: Annotated[float | None, _option("LENGTH", "Choosing pairs: the greatest distance.")] = None,
    max_angle: Annotated[float | None, _option("DEGREES", "Choosing pairs: the most between view axes.")] = None,
    max_gap: Annotated[float | None, _option("SECONDS", "The longest gap in a trajectory to bridge.")] = None,
    camera: Annotated[str | None, _option("NAME", "Which camera of a rig, such as cam1.")] = None,
    calibration: Annotated[Path | None, _option("FILE", "From OpenCV, ROS, Kalibr, KITTI, SLAM and more.")] = None,
    intrinsics: Annotated[str | None, _option("FX,FY,CX,CY", "In place of a calibration file.")] = None,
    distortion: Annotated[str | None, _option("K1,K2,...", "In OpenCV's order.")] = None,
    lens: Annotated[str | None, _option("MODEL", "pinhole, radtan, rational or fisheye.")] = None,
    body_to_camera: Annotated[str | None, _option(
        "POSE", "For poses of a body or IMU: 12 or 16 numbers, a file of them, or 'calibration'.")] = None,
    time_offset: Annotated[float | None, _option("SECONDS", "Added to each image's time.")] = None,
    quaternion: Annotated[str | None, _option("ORDER", "xyzw (TUM) or wxyz (EuRoC).")] = None,
    time_unit: Annotated[str | None, _option("UNIT", "s, ms, us, ns or frames, if stamps do not show it.")] = None,
    image_topic: Annotated[str | None, _option("TOPIC", "Image or CompressedImage. Default: the only one.")] = None,
    info_topic: Annotated[str | None, _option("TOPIC", "CameraInfo. Default: the one beside the images.")] = None,
    pose_topic: Annotated[str | None, _option("TOPIC", "Poses, odometry or /tf. Default: the only one.")] = None,
    poses: Annotated[Path | None, _option("FILE", "Poses from a file, in place of a topic.")] = None,
    world_frame: Annotated[str | None, _option("FRAME", "The fixed frame. Default: the root of tf.")] = None,
    body_frame: Annotated[str | None, _option("FRAME", "What the poses describe, if they do not say.")] = None,
    camera_frame: Annotated[str | None, _option("FRAME", "The optical frame. Default: the images' own.")] = None,
    source1: Annotated[Path | None, _option("PATH", "A second trajectory or recording, for second images.")] = None,
    images1: Annotated[Path | None, _option("PATH", "As --images, for the second image of each pair.")] = None,
    camera1: Annotated[str | None, _option("NAME", "As --camera, for second images.")] = None,
    calibration1: Annotated[Path | None, _option("FILE", "As --calibration, for second images.")] = None,
    intrinsics1: Annotated[str | None, _option("FX,FY,CX,CY", "As --intrinsics, for second images.")] = None,
    distortion1: Annotated[str | None, _option("K1,K2,...", "As --distortion, for second images.")] = None,
    lens1: Annotated[str | None, _option("MODEL", "As --lens, for second images.")] = None,
    body_to_camera1: Annotated[str | None, _option("POSE", "As --body-to-camera, for second images.")] = None,
    time_offset1: Annotated[float | None, _option("SECONDS", "As --time-offset, for second images.")] = None,
    image_topic1: Annotated[str | None, _option("TOPIC", "As --image-topic, for second images.")] = None,
    info_topic1: Annotated[str | None, _option("TOPIC", "As --info-topic, for second images.")] = None,
    poses1: Annotated[Path | None, _option("FILE", "As --poses, for second images.")] = None,
    camera_frame1: Annotated[str | None, _option("FRAME", "As --camera-frame, for second images.")] = None,
) -> None:
    # fmt: on
    """Add a task to a study: pairs of images with their reference poses, homographies or marked points."""
    given = dict(locals())
    from matchbench.study.importing import import_task
    from matchbench.tasks.options import Options

    options = Options(**{field.name: given[field.name] for field in fields(Options)})
    about = {name: given[name] for name in ("title", "description", "credit", "poses_from", "origin", "day_night")}
    results = import_task(format, source, study, task, options, private=private, replace=replace, notify=print, **about)
    for made, outcome in results:
        privacy = "private" if made.private else "a site will show its pictures; --private withholds them"
        size = f"{counted(len(made.pairs), 'pair')} of {counted(len(made.views), 'image')}"
        print(f"{outcome} {made.name}: {size} ({privacy}).")
    print(f"To find the best pipeline within your limits:\n  {tune_command(study, made.name)}")
    print(f"To measure matchers at their authors' settings:\n  {command_line('run', study, '--matchers', 'orb,sift')}")
