"""The built-in matchers: everything about them that can be known without importing their libraries.

Raise a matcher's revision whenever a change to its adapter can change its results.
"""

from dataclasses import dataclass, field

from pydantic import JsonValue

from matchbench.matchers import sources
from matchbench.matchers.checkpoints import CheckpointSource
from matchbench.matchers.interface import NATIVE, PRECISIONS
from matchbench.matchers.libraries import has
from matchbench.records.matcher import Checkpoint, MatcherInfo


@dataclass(frozen=True)
class Stack:
    """The libraries that a matcher runs on."""

    modules: dict[str, tuple[int, ...]]  # with the least version of each
    advice: str

    @property
    def installed(self) -> bool:
        return all(has(module, least) for module, least in self.modules.items())


OPENCV = Stack({"cv2": ()}, "OpenCV (pip install opencv-python-headless)")
COLMAP = Stack({"pycolmap": ()}, "the colmap extra (pip install '.[colmap]' in matchbench's folder)")
KORNIA = Stack(
    {"torch": (2, 6), "kornia": (0, 10)},
    "the learned extra (pip install '.[learned]' in matchbench's folder, in an environment without vismatch)",
)
VISMATCH = Stack(
    {"torch": (2, 6), "torchvision": (), "vismatch": (1, 4)}, "an environment with vismatch (docs/matchers.md)"
)


@dataclass(frozen=True)
class Builtin:
    title: str
    adapter: str  # module:Class in matchbench.matchers.adapters
    summary: str
    licence: str
    commercial: bool | None
    url: str
    paper: str
    stack: Stack
    settings: dict[str, JsonValue] = field(default_factory=dict)
    sources: tuple[CheckpointSource, ...] = ()
    precisions: tuple[str, ...] = (NATIVE,)
    sparse: bool = True
    gpu: bool = True
    memory_gib: float = 0.5
    call_s: float = 1.0
    revision: str = "1"

    def info(self, name: str, checkpoints: tuple[Checkpoint, ...] = ()) -> MatcherInfo:
        shared = {key: value for key, value in vars(self).items() if key in MatcherInfo.model_fields}
        return MatcherInfo(name=name, spec=name, builtin=True, checkpoints=checkpoints, **shared)


XFEAT: dict[str, JsonValue] = {"features": 4096, "detection_threshold": 0.05}
LIGHTGLUE: dict[str, JsonValue] = {
    "input_dim": 128,
    "n_layers": 9,
    "depth_confidence": 0.95,
    "width_confidence": 0.99,
    "filter_threshold": 0.1,
}
LIGHTERGLUE: dict[str, JsonValue] = {
    "input_dim": 64,
    "descriptor_dim": 96,
    "n_layers": 6,
    "num_heads": 1,
    "depth_confidence": -1,
    "width_confidence": 0.95,
    "filter_threshold": 0.1,
}
MAST3R: dict[str, JsonValue] = {
    "enc_embed_dim": 1024,
    "enc_depth": 24,
    "enc_num_heads": 16,
    "dec_embed_dim": 768,
    "dec_depth": 12,
    "dec_num_heads": 12,
}

BUILTINS = {
    "orb": Builtin(
        title="ORB",
        adapter="orb:Orb",
        summary="Corners with binary descriptors, matched by a mutual ratio test.",
        licence="Apache-2.0",
        commercial=True,
        url="https://opencv.org",
        paper="https://doi.org/10.1109/ICCV.2011.6126544",
        stack=OPENCV,
        settings={"features": 2048, "ratio": 0.8},
        call_s=0.03,
    ),
    "sift": Builtin(
        title="SIFT",
        adapter="sift:Sift",
        summary="OpenCV's SIFT with RootSIFT descriptors, matched by a mutual ratio test.",
        licence="Apache-2.0",
        commercial=True,
        url="https://opencv.org",
        paper="https://doi.org/10.1023/B:VISI.0000029664.99615.94",
        stack=OPENCV,
        settings={"features": 4096, "octave_layers": 4, "contrast_threshold": 0.0067, "ratio": 0.8},
        gpu=False,
        call_s=0.4,
    ),
    "xfeat": Builtin(
        title="XFeat",
        adapter="xfeat:Xfeat",
        summary="A small network for keypoints and descriptors, matched by mutual nearest neighbours.",
        licence="Apache-2.0",
        commercial=True,
        url="https://github.com/verlab/accelerated_features",
        paper="https://arxiv.org/abs/2404.19174",
        stack=KORNIA,
        settings=XFEAT,
        sources=(sources.XFEAT,),
        precisions=PRECISIONS,
        memory_gib=0.8,
        call_s=0.2,
    ),
    "aliked-lightglue": Builtin(
        title="ALIKED + LightGlue",
        adapter="aliked:AlikedLightglue",
        summary="Sub-pixel keypoints with deformable descriptors, matched by a transformer that stops early.",
        licence="BSD-3-Clause (ALIKED), Apache-2.0 (LightGlue)",
        commercial=True,
        url="https://github.com/cvg/LightGlue",
        paper="https://arxiv.org/abs/2306.13643",
        stack=KORNIA,
        settings={
            "model": "aliked-n16",
            "features": 2048,
            "detection_threshold": 0.2,
            "nms_radius": 2,
            "lightglue": LIGHTGLUE,
        },
        sources=(sources.ALIKED, sources.ALIKED_LIGHTGLUE),
        call_s=2,
        precisions=PRECISIONS,
        memory_gib=3,
    ),
    "loftr": Builtin(
        title="LoFTR",
        adapter="loftr:Loftr",
        summary="A transformer that matches a grid of cells and refines each match, with no detector.",
        licence="Apache-2.0",
        commercial=True,
        url="https://github.com/zju3dv/LoFTR",
        paper="https://arxiv.org/abs/2104.00680",
        stack=KORNIA,
        settings={"threshold": 0.2, "border_cells": 2},
        sources=(sources.LOFTR,),
        precisions=PRECISIONS,
        sparse=False,
        memory_gib=5,
        call_s=20,
    ),
    "eloftr": Builtin(
        title="EfficientLoFTR",
        adapter="loftr:Eloftr",
        summary="A faster LoFTR, which attends over aggregated cells.",
        licence="Apache-2.0 at release; check the current terms",
        commercial=None,
        url="https://github.com/zju3dv/EfficientLoFTR",
        paper="https://arxiv.org/abs/2403.04765",
        stack=KORNIA,
        settings={"threshold": 0.2, "border_cells": 2, "trained_side": 832},
        sources=(sources.ELOFTR,),
        precisions=PRECISIONS,
        sparse=False,
        memory_gib=5,
        call_s=10,
        revision="2",
    ),
    "matchanything": Builtin(
        title="MatchAnything",
        adapter="matchanything:MatchAnything",
        summary="EfficientLoFTR trained to match across modalities, such as visible to thermal.",
        licence="Apache-2.0 at release; check the current terms",
        commercial=None,
        url="https://github.com/zju3dv/MatchAnything",
        paper="https://arxiv.org/abs/2501.07556",
        stack=KORNIA,
        settings={"threshold": 0.1, "border_cells": 2, "trained_side": 832},
        sources=(sources.MATCHANYTHING,),
        precisions=PRECISIONS,
        sparse=False,
        memory_gib=5,
        call_s=10,
        revision="2",
    ),
    "dkm": Builtin(
        title="DKM",
        adapter="dkm:Dkm",
        summary="A dense warp, from which correspondences are sampled. It works at a fixed size.",
        licence="MIT",
        commercial=True,
        url="https://github.com/Parskatt/DKM",
        paper="https://arxiv.org/abs/2202.00667",
        stack=VISMATCH,
        settings={"coarse_size": [720, 540], "fine_size": [1152, 864], "samples": 5000},
        sources=(sources.DKM,),
        precisions=("fp32", "mp"),
        sparse=False,
        memory_gib=9,
        call_s=90,
        revision="2",
    ),
    "mast3r": Builtin(
        title="MASt3R",
        adapter="mast3r:Mast3r",
        summary="A large 3D reconstruction model, whose dense descriptors are matched reciprocally. "
        "It runs without its optional compiled RoPE kernel, which would make it faster on a GPU.",
        licence="CC BY-NC-SA 4.0",
        commercial=False,
        url="https://github.com/naver/mast3r",
        paper="https://arxiv.org/abs/2406.09756",
        stack=VISMATCH,
        settings={"stride": 8, "border": 3, "network": MAST3R},
        sources=(sources.MAST3R,),
        precisions=("fp32", "mp"),
        sparse=False,
        memory_gib=9,
        call_s=200,
    ),
    "xfeat-lighterglue": Builtin(
        title="XFeat + LighterGlue",
        adapter="xfeat:XfeatLighterglue",
        summary="XFeat's features, matched by a smaller LightGlue.",
        licence="Apache-2.0",
        commercial=True,
        url="https://github.com/verlab/accelerated_features",
        paper="https://arxiv.org/abs/2404.19174",
        stack=KORNIA,
        settings={**XFEAT, "lightglue": LIGHTERGLUE},
        sources=(sources.XFEAT, sources.LIGHTERGLUE),
        precisions=PRECISIONS,
        memory_gib=1.2,
        call_s=2,
    ),
    "disk-lightglue": Builtin(
        title="DISK + LightGlue",
        adapter="disk:DiskLightglue",
        summary="Keypoints and descriptors from a U-Net, matched by LightGlue.",
        licence="Apache-2.0",
        commercial=True,
        url="https://github.com/cvlab-epfl/disk",
        paper="https://arxiv.org/abs/2006.13566",
        stack=KORNIA,
        settings={"features": 2048, "detection_threshold": 0.0, "nms_window": 5, "lightglue": LIGHTGLUE},
        sources=(sources.DISK, sources.DISK_LIGHTGLUE),
        call_s=8,
        precisions=PRECISIONS,
        memory_gib=3,
    ),
    "roma": Builtin(
        title="RoMa",
        adapter="roma:Roma",
        summary="DKM's successor, with DINOv2 features. It works at a fixed size.",
        licence="MIT (RoMa), Apache-2.0 (DINOv2)",
        commercial=True,
        url="https://github.com/Parskatt/RoMa",
        paper="https://arxiv.org/abs/2305.15404",
        stack=VISMATCH,
        settings={"coarse_size": [560, 560], "fine_size": [864, 864], "samples": 5000},
        sources=(
            sources.ROMA,
            sources.DINOV2,
        ),
        precisions=("fp32", "mp"),
        sparse=False,
        memory_gib=10,
        call_s=120,
    ),
    "sift-colmap": Builtin(
        title="SIFT (COLMAP)",
        adapter="colmap:SiftColmap",
        summary="RootSIFT and the ratio test as COLMAP runs them by default.",
        licence="BSD-3-Clause; its CUDA SIFT is non-commercial",
        commercial=None,
        url="https://colmap.github.io",
        paper="https://doi.org/10.1109/CVPR.2016.445",
        stack=COLMAP,
        settings={
            "extraction": {"max_num_features": 8192, "first_octave": -1, "peak_threshold": 0.02 / 3},
            "matching": {"max_ratio": 0.8, "max_distance": 0.7, "cross_check": True},
        },
        call_s=2,
        revision="2",
    ),
}
