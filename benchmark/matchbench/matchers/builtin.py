"""The built-in matchers: each is an extractor with a feature matcher, or one part that matches whole images."""

from matchbench.matchers.adapters.aliked import Aliked
from matchbench.matchers.adapters.clidd import Clidd, DualSoftmax
from matchbench.matchers.adapters.colmap import ColmapMatcher, ColmapSift
from matchbench.matchers.adapters.disk import Disk
from matchbench.matchers.adapters.dkm import Dkm
from matchbench.matchers.adapters.lightglue import AlikedLightGlue, DiskLightGlue, LighterGlue
from matchbench.matchers.adapters.loftr import Eloftr, Loftr
from matchbench.matchers.adapters.mast3r import Mast3r
from matchbench.matchers.adapters.matchanything import MatchAnything
from matchbench.matchers.adapters.neighbours import MutualNeighbours, RatioTest
from matchbench.matchers.adapters.orb import Orb
from matchbench.matchers.adapters.roma import Roma
from matchbench.matchers.adapters.sift import Sift
from matchbench.matchers.adapters.xfeat import Xfeat
from matchbench.matchers.adapters.xfeat_star import XfeatRefiner, XfeatStar
from matchbench.matchers.exported.aliked import ExportedAliked
from matchbench.matchers.exported.disk import ExportedDisk
from matchbench.matchers.exported.lightglue import ExportedLightGlue
from matchbench.matchers.exported.neighbours import ExportedNeighbours
from matchbench.matchers.exported.xfeat import ExportedXfeat
from matchbench.matchers.family import Family

BUILTINS = {
    "orb": Family(Orb, RatioTest),
    "sift": Family(Sift, RatioTest),
    "xfeat": Family(Xfeat, MutualNeighbours, exported=(ExportedXfeat, ExportedNeighbours)),
    "aliked-lightglue": Family(Aliked, AlikedLightGlue, exported=(ExportedAliked, ExportedLightGlue)),
    "loftr": Family(Loftr),
    "eloftr": Family(Eloftr),
    "matchanything": Family(MatchAnything),
    "dkm": Family(Dkm),
    "mast3r": Family(Mast3r),
    "xfeat-lighterglue": Family(Xfeat, LighterGlue, exported=(ExportedXfeat, ExportedLightGlue)),
    "disk-lightglue": Family(Disk, DiskLightGlue, exported=(ExportedDisk, ExportedLightGlue)),
    "roma": Family(Roma),
    "sift-colmap": Family(ColmapSift, ColmapMatcher),
    "aliked": Family(Aliked, MutualNeighbours, exported=(ExportedAliked, ExportedNeighbours)),
    "disk": Family(Disk, MutualNeighbours, exported=(ExportedDisk, ExportedNeighbours)),
    "xfeat-star": Family(XfeatStar, XfeatRefiner),
    "clidd": Family(Clidd, DualSoftmax),
}
DEPLOYABLE = ("orb", "sift", *(name for name, family in BUILTINS.items() if family.exported))
