"""The script and the other text files of a deployed folder."""

import inspect
from collections.abc import Iterator
from importlib import import_module, metadata
from itertools import takewhile

from matchbench.deployment import standalone
from matchbench.deployment.bundle import bundle
from matchbench.geometry.estimators import Estimator
from matchbench.matchers.builtin import BUILTINS
from matchbench.matchers.deployed import PARTS, Deployment
from matchbench.matchers.exported.backends import BACKENDS
from matchbench.matchers.exported.part import open_graphs
from matchbench.matchers.libraries import versions
from matchbench.matchers.parts import SparseMatcher
from matchbench.matchers.settings import defaults
from matchbench.pipeline import Pipeline

SCRIPT = '''"""{title}.

    pipeline = load()
    points0, points1 = pipeline.match(image0, image1)  # RGB uint8 arrays of any size; points in their pixels{pose}

`python match.py` checks the sample pair, and `python match.py A B` prints the matches of two image files.
Written by `matchbench deploy` from the code that it measures.
"""

# ruff: noqa: F821  (the types in annotations are never looked up)
{code}


def load(device: str = {device!r}) -> Pipeline:
    precision, settings = {precision!r}, {settings!r}
    extractor = {extractor}
    matcher = {matcher}
    parts = DeployedMatcher(SparseMatcher(extractor, matcher), {name!r}, precision)
    return Pipeline(parts, {resolution}, {estimator}, {sizing!r})


if __name__ == "__main__":
    main(load, {device!r})
'''
POSE = "\n    pose = pipeline.pose(image0, image1, K)  # K is a 3 x 3 matrix or a Camera; see pose.T_0to1, pose.inliers"


def script(deployment: Deployment, estimator: Estimator | None, device: str) -> str:
    family, backend = BUILTINS[deployment.family], BACKENDS.get(str(deployment.changes.get("backend")))
    kinds = family.exported if backend else family.parts
    roots = [*kinds, SparseMatcher, Pipeline, standalone.DeployedMatcher, standalone.main]
    roots += [backend.runtime, open_graphs] if backend else []
    roots += [Estimator] if estimator else []
    calls = []
    for kind, folder, where in zip(kinds, PARTS, ("device", "extractor.device"), strict=True):
        graphs = f", open_graphs({backend.runtime.__name__}, HERE / {folder!r}, device, precision)" if backend else ""
        calls.append(f"{kind.__name__}({where}, precision, settings{graphs})")
    return SCRIPT.format(
        title=f"{family.title} at {deployment.resolution} px, in {deployment.precision}",
        pose=POSE if estimator else "",
        code=bundle([(root.__module__, root.__name__) for root in roots], {"match", *["pose"] * bool(estimator)}),
        device=device,
        precision=deployment.precision,
        settings={key: value for key, value in (defaults(family.declared) | deployment.changes).items() if value != ""},
        extractor=calls[0],
        matcher=calls[1],
        name=deployment.matcher,
        resolution=deployment.resolution,
        estimator=estimator and f"Estimator({estimator.name!r}, {estimator.threshold_px!r})",
        sizing=deployment.sizing,
    )


def requirements(deployment: Deployment, estimator: Estimator | None) -> str:
    """The versions that were used here, where a library can change the results."""
    backend = BACKENDS.get(str(deployment.changes.get("backend")))
    pinned = ["cv2", *[backend.module for backend in [backend] if backend]]
    pinned += ["poselib"] if estimator and estimator.name == "poselib" else []
    names = {"cv2": "opencv-python-headless"}  # where it was built from source
    lines = ["numpy", "pillow", *(f"{names.get(name, name)}=={number}" for name, number in versions(pinned).items())]
    return "\n".join([*lines, *["tensorrt"] * (deployment.changes.get("backend") == "tensorrt"), ""])


def licences(deployment: Deployment) -> str:
    return "\n\n".join(_licence_sections(deployment))


def _licence_sections(deployment: Deployment) -> Iterator[str]:
    yield "# Licences"
    yield "The sample is NASA's photograph of Eileen Collins, which is in the public domain."
    yield f"## match.py, from matchbench\n\n{_licence_of('matchbench')}"
    if not deployment.checkpoints:
        return
    yield "## The networks\n\nThey were exported from kornia's code (Apache-2.0), with their layers rearranged."
    yield "\n".join(f"- {p.title}: {p.licence}, {p.url}" for p in BUILTINS[deployment.family].parts if p.published)
    yield "\n".join(f"- {each.name}, SHA-256 {each.sha256}" for each in deployment.checkpoints)
    if deployment.family.startswith("aliked"):
        lines = inspect.getsource(import_module("kornia.feature.aliked.aliked")).splitlines()
        notice = takewhile(lambda line: line.startswith("#"), lines[lines.index("# BSD 3-Clause License") :])
        yield "## ALIKED\n\n" + "\n".join(line[2:] for line in notice)
    yield f"## Apache-2.0\n\n{_licence_of('kornia')}"


def _licence_of(distribution: str) -> str | None:
    return metadata.distribution(distribution).read_text("licenses/LICENSE")
