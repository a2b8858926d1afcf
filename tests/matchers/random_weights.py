"""Random checkpoints in the layout of the published ones, so that every adapter runs without a download."""

from argparse import Namespace

import torch

from matchbench.matchers.adapters.vendored import import_vendored
from matchbench.matchers.builtin import BUILTINS
from matchbench.matchers.interface import ResolvedMatcher

GLUE = {"filter_threshold": 0.0, "depth_confidence": -1, "width_confidence": -1}
# Random networks are confident of nothing, and small ones are quick.
SETTINGS = {
    "xfeat": {"detection_threshold": 0.0},
    "xfeat-lighterglue": {"detection_threshold": 0.0, "features": 256},
    "aliked-lightglue": {"features": 256},
    "disk-lightglue": {"features": 256, "detection_threshold": -10.0},
    "loftr": {"threshold": 0.0, "border_cells": 0},
    "eloftr": {"threshold": 0.0, "border_cells": 0},
    "matchanything": {"threshold": 0.0002, "border_cells": 0},
    "dkm": {"coarse_size": [96, 64], "fine_size": [128, 96], "samples": 200},
    "roma": {"coarse_size": [56, 42], "fine_size": [64, 48], "samples": 200},
    "mast3r": {
        "network": {
            "enc_embed_dim": 64,
            "enc_depth": 1,
            "enc_num_heads": 2,
            "dec_embed_dim": 64,
            "dec_depth": 12,
            "dec_num_heads": 2,
        }
    },
}


def with_random_weights(name, folder):
    builtin = BUILTINS[name]
    settings, paths = settings_for(name, builtin.settings), tuple(folder / source.name for source in builtin.sources)
    write_checkpoints(name, settings, paths)
    info = builtin.info(name).model_copy(update={"settings": settings})
    return ResolvedMatcher(info, name, {"torch": ""}, sparse=builtin.sparse, weights=paths)


def settings_for(name, published):
    settings = published | SETTINGS[name]
    return settings | ({"lightglue": settings["lightglue"] | GLUE} if "lightglue" in settings else {})


def write_checkpoints(name, settings, paths):
    torch.manual_seed(0)
    for path, contents in zip(paths, _contents(name, settings), strict=True):
        if path.suffix == ".safetensors":
            from safetensors.torch import save_file

            save_file(contents, path)
        else:
            torch.save(contents, path)


def _contents(name, settings):
    if name == "dkm":
        network = import_vendored("gim", "dkm.models.model_zoo.DKMv3").DKMv3(None, 64, 96)
        yield network.state_dict() | {"encoder.net.fc.bias": torch.zeros(1000)}
    elif name == "mast3r":
        from matchbench.matchers.adapters.mast3r import ARCHITECTURE

        network = import_vendored("mast3r", "mast3r.model").AsymmetricMASt3R(**ARCHITECTURE, **settings["network"])
        yield {"args": Namespace(model="never evaluated"), "model": network.state_dict()}
    elif name == "roma":
        yield from _roma()
    else:
        yield from _kornia(name, settings)


def _kornia(name, settings):
    from kornia import feature

    if name.startswith("xfeat"):
        yield _calibrated(feature.XFeat().net, torch.rand(2, 3, 64, 64))
    elif name.startswith("aliked"):
        yield feature.ALIKED().state_dict()
    elif name.startswith("disk"):
        yield {"extractor": feature.DISK().state_dict()}
    elif name == "loftr":
        yield {"state_dict": {f"matcher.{k}": v for k, v in feature.LoFTR(None).state_dict().items()}}
    else:
        network = feature.EfficientLoFTR(None)
        _calibrated(network.backbone, torch.rand(2, 1, 64, 64))
        yield network.state_dict()
    if "lightglue" in settings:
        yield feature.LightGlue(None, **settings["lightglue"]).state_dict()


def _calibrated(module, images):
    """With real batch statistics, or the signal dies out in the deep layers."""
    for layer in module.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.momentum = 1.0
    module.train()(images)
    return module.state_dict()


def _roma():
    from unittest.mock import patch

    with patch.object(torch.nn.Module, "load_state_dict"):
        network = import_vendored("RoMa", "romatch").roma_outdoor("cpu", {}, {})
    yield network.state_dict()
    yield network.encoder.dinov2_vitl14[0].state_dict()
