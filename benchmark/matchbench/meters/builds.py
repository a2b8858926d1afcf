"""Whether OpenCV and COLMAP were built for CUDA. Child processes look, so that this one imports neither."""

import site
import subprocess
import sys
import sysconfig
from pathlib import Path

# Each prints "version, with CUDA" or "version, without CUDA". Neither needs a GPU.
PROBES = {
    "cv2": "import cv2 as m, re; cuda = re.search('NVIDIA CUDA: +YES', m.getBuildInformation())",
    "pycolmap": "import pycolmap as m; cuda = m.has_cuda",
}
WITH_CUDA = ", with CUDA"
LIBRARY_OF = {"orb": "OpenCV", "sift-colmap": "COLMAP"}  # matchers that use a GPU only in a CUDA build


def build(module: str, folder: Path | None = None) -> str:
    """Of the copy that Python imports, or of the one in `folder`. Empty if it cannot be imported."""
    script = (
        f"import sys; sys.path[:] = sys.argv[1:]; {PROBES[module]};"
        f"print(m.__version__ + ({WITH_CUDA!r} if cuda else ', without CUDA'))"
    )
    path = [str(folder), *sys.path] if folder else sys.path
    done = subprocess.run([sys.executable, "-P", "-c", script, *path], capture_output=True, text=True, check=False)
    return "" if done.returncode else done.stdout.strip().rpartition("\n")[2]


def hidden_cuda_opencv() -> Path | None:
    """The folder of a CUDA build that this Python could load, when it imports a plain one."""
    prefixes = [sys.base_prefix, "/usr/local", "/usr"]  # a virtual environment may shut these out
    version = sysconfig.get_python_version()
    libraries = [Path(prefix, "lib", f"python{v}") for prefix in prefixes for v in (version, "3")]
    outside = [str(folder) for library in libraries for folder in library.glob("*-packages")]
    folders = dict.fromkeys(Path(folder).resolve() for folder in (*sys.path, site.getusersitepackages(), *outside))
    copies = [folder for folder in folders if (folder / "cv2").is_dir() or any(folder.glob("cv2.*so"))]
    if len(copies) < 2 or build("cv2").endswith(WITH_CUDA):
        return None
    return next((folder for folder in copies if build("cv2", folder).endswith(WITH_CUDA)), None)
