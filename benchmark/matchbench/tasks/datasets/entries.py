"""The table of data sets. It imports nothing heavy, since `matchbench datasets` reads it."""

from dataclasses import dataclass

from matchbench.errors import UserError
from matchbench.tasks.datasets import files
from matchbench.tasks.datasets.files import Download


@dataclass(frozen=True, kw_only=True)
class Protocol:
    """How a paper measured, and what it published."""

    sizing: str = "longest"
    run: tuple[str, ...]  # options of `matchbench run`
    published: tuple[str, ...]  # each names its source, and none is our measurement
    differences: str


@dataclass(frozen=True, kw_only=True)
class Dataset:
    name: str
    title: str
    description: str
    credit: str
    poses_from: str
    kind: str
    pairs: int | None  # None where the import chooses them from a recording
    size: str  # of the download
    terms: str
    needs_agreement: bool = False
    public: bool = False  # its licence lets a site show its pictures
    downloads: tuple[Download, ...]
    unused: tuple[str, ...] = ()  # folders of its archives that are not unpacked
    reader: str  # a module of this package, and its function
    contents: str | None = None  # a digest of the images and references of all its pairs, where it is known
    check: bool = True  # against SIFT; a reference whose hash is known needs none
    protocol: Protocol | None = None


def _aliked_lightglue(features: int) -> tuple[str, str]:
    settings = f"depth_confidence=-1,detection_threshold=0,features={features},width_confidence=-1"
    return "--matchers", f"aliked-lightglue[{settings}]"


def _tum(name: str, sequence: str, size: str, downloads: tuple[Download, ...]) -> Dataset:
    return Dataset(
        name=name,
        title=f"TUM RGB-D, {sequence}",
        description="A hand-held camera moves around desks in an office.",
        credit="TUM RGB-D: Sturm, Engelhard, Endres, Burgard and Cremers, IROS 2012. CC BY 4.0.",
        poses_from="Motion capture.",
        kind="pose",
        pairs=None,
        size=size,
        terms="CC BY 4.0",
        public=True,
        downloads=downloads,
        unused=("depth",),
        reader=f"layouts:{name}",
    )


_ITERATIONS = "glue-factory lets PoseLib draw up to 100,000 samples, and matchbench 1,000 for a pose."
_ENTRIES = (
    Dataset(
        name="megadepth1500",
        title="MegaDepth-1500",
        description="Internet photographs of two landmarks, in the pairs of LoFTR's test.",
        credit="MegaDepth: Li and Snavely, CVPR 2018. Pairs: Sun et al., LoFTR, CVPR 2021.",
        poses_from="Structure from motion.",
        kind="pose",
        pairs=1500,
        size="about 600 MB",
        terms="CC BY 4.0, but each photograph has its own licence",
        downloads=files.MEGADEPTH,
        unused=("depths",),
        reader="paper_lists:megadepth",
        check=False,
        protocol=Protocol(
            run=(*_aliked_lightglue(2048), "--resolutions", "1600", "--estimator", "opencv@0.5px,poselib@2px"),
            published=(
                "glue-factory, ALIKED + LightGlue, AUC@5/10/20°: 52.3/68.8/81.0 by OpenCV, 66.4/79.0/87.5 by PoseLib",
                "LoFTR's paper, with its own matcher at 840 px, by OpenCV: 52.8/69.2/81.2",
            ),
            differences="glue-factory's thresholds are in the stored images' pixels, so wider in an enlarged image. "
            f"{_ITERATIONS}",
        ),
    ),
    Dataset(
        name="scannet1500",
        title="ScanNet-1500",
        description="Rooms with little texture, from far-apart viewpoints, in the pairs of SuperGlue's test.",
        credit="ScanNet: Dai et al., CVPR 2017. Pairs: Sarlin et al., SuperGlue, CVPR 2020.",
        poses_from="RGB-D reconstruction.",
        kind="pose",
        pairs=1500,
        size="about 1 GB",
        terms="ScanNet's terms of use, which you must agree to: see https://github.com/ScanNet/ScanNet",
        needs_agreement=True,
        downloads=files.SCANNET,
        unused=("depth",),
        reader="paper_lists:scannet",
        check=False,
        protocol=Protocol(
            sizing="original",
            run=(*_aliked_lightglue(2048), "--resolutions", "1296", "--estimator", "opencv,poselib"),
            published=(
                "glue-factory, ALIKED + LightGlue, AUC@5/10/20°: 15.4/31.2/47.5 by OpenCV, 19.6/36.5/52.8 by PoseLib",
            ),
            differences=f"PoseLib's threshold is not stated there. {_ITERATIONS}",
        ),
    ),
    Dataset(
        name="hpatches",
        title="HPatches",
        description="Flat scenes under changes of viewpoint or illumination, without the eight largest sequences.",
        credit="HPatches: Balntas, Lenc, Vedaldi and Mikolajczyk, CVPR 2017.",
        poses_from="The authors' homographies.",
        kind="homography",
        pairs=540,
        size="1.3 GB",
        terms="MIT, but many sequences come from other sets",
        downloads=files.HPATCHES,
        reader="layouts:hpatches",
        protocol=Protocol(
            sizing="shortest",
            run=(*_aliked_lightglue(1024), "--resolutions", "480", "--estimator", "opencv@0.5px,poselib@2px"),
            published=(
                "glue-factory, SuperPoint + LightGlue, AUC@1/3/5 px: 34.2/57.9/69.9 by OpenCV, "
                "37.1/67.4/77.8 by PoseLib",
                "LoFTR's paper, with its own matcher, AUC@3/5/10 px: 65.9/75.6/84.6 by OpenCV",
            ),
            differences="glue-factory gives no figure for ALIKED here. It reports PoseLib's best threshold from 0.5 to "
            "3 px, and lets OpenCV draw 3,000 samples, where matchbench draws 2,000.",
        ),
    ),
    Dataset(
        name="wxbs",
        title="WxBS",
        description="Very hard real pairs: day to night, thermal to visible, seasons and viewpoints. Version 1.1 "
        "without WLABS/ministry. The day to night group is model-labelled.",
        credit="WxBS: Mishkin, Matas, Perdoch and Lenc, BMVC 2015.",
        poses_from="Correspondences that the authors marked.",
        kind="points",
        pairs=33,
        size="about 40 MB",
        terms="none stated; the authors ask for a citation",
        downloads=files.WXBS,
        reader="layouts:wxbs",
        contents="a83675b61257d80f00e4a2602f66e3bc43812040c20de5a13afc23727c338269",
        protocol=Protocol(
            sizing="original",
            run=(
                "--matchers",
                "aliked-lightglue[features=4096]",
                "--resolutions",
                "2048",
                "--estimator",
                "magsac@0.25px",
            ),
            published=("LoMa's repository, LoMa-B: 0.6876, as the mean share of marked points within 0 to 10 px",),
            differences="That is WxBS's own score, on its 32 test pairs, and cannot be compared with matchbench's AUC.",
        ),
    ),
    Dataset(
        name="roadscene",
        title="RoadScene",
        description="Visible to thermal, on roads. The change of sensor is real, and that of viewpoint is synthetic.",
        credit="RoadScene: Xu, Ma, Le, Jiang and Guo, FusionDN, AAAI 2020. The frames are from FLIR's ADAS video.",
        poses_from="The authors' registration and a seeded known warp. It is good to 1 or 2 px of these small images, "
        "so use thresholds of 5 px and more.",
        kind="homography",
        pairs=221,
        size="about 70 MB",
        terms="none stated; the authors ask for a citation",
        downloads=files.ROADSCENE,
        unused=("crop_HR_visible", "infrared"),
        reader="layouts:roadscene",
        contents="24d3d58c35e1a160c1ab67890e506373650aeeda0ad68be811a410d20cde2bfd",
        check=False,
    ),
    Dataset(
        name="buddha",
        title="Buddha",
        description="A statue from 13 far-apart viewpoints: every two whose optical axes are within 60 degrees.",
        credit="Buddha Dataset: Gasparini, Castan and Lanthony, 2017, doi:10.5281/zenodo.1203283. CC BY 4.0.",
        poses_from="The authors' structure from motion.",
        kind="pose",
        pairs=51,
        size="53 MB",
        terms="CC BY 4.0",
        public=True,
        downloads=files.BUDDHA,
        reader="camera_files:buddha",
        contents="7845eb17fb6e55d3679a2eb2bb836b4fabd9be0d0cacd8bcaa0fc70f6c5f4f0d",
    ),
    Dataset(
        name="strecha",
        title="Strecha",
        description="The fountain, Herz-Jesus and castle scenes: each photograph with the next three.",
        credit="Strecha, von Hansen, Van Gool, Fua and Thoennessen, CVPR 2008.",
        poses_from="Calibration against a laser scan.",
        kind="pose",
        pairs=96,
        size="under 1.5 GB",
        terms="none found",
        downloads=files.STRECHA,
        reader="camera_files:strecha",
    ),
    _tum("tum_fr3_office", "freiburg3_long_office_household", "1.5 GB", files.TUM_OFFICE),
    _tum("tum_fr2_desk", "freiburg2_desk", "1.9 GB", files.TUM_DESK),
)
DATASETS = {entry.name: entry for entry in _ENTRIES}


def datasets() -> list[Dataset]:
    """The data sets that `import_task("dataset", name, ...)` takes."""
    return list(DATASETS.values())


def find_dataset(name: str) -> Dataset:
    plain = name.lower().replace("-", "").replace("_", "")
    for entry in datasets():
        if entry.name.replace("_", "") == plain:
            return entry
    raise UserError(f"There is no data set {name!r}. The data sets are {', '.join(DATASETS)}.")
