"""Random checkpoints in the layout of the published ones, so that every adapter runs without a download."""

from argparse import Namespace

import torch

from matchbench.matchers.adapters.vendored import import_vendored
from matchbench.matchers.builtin import BUILTINS
from matchbench.matchers.interface import ResolvedMatcher
from matchbench.matchers.settings import defaults

# Random networks are confident of nothing, and small ones are quick.
GLUE = {"filter_threshold": 0.0, "depth_confidence": -1, "width_confidence": -1, "features": 256}
SETTINGS = {
    "xfeat": {"detection_threshold": 0.0},
    "xfeat-star": {"filter_threshold": 0.0, "features": 256},
    "xfeat-lighterglue": {"detection_threshold": 0.0, **GLUE},
    "aliked": {"features": 256},
    "aliked-lightglue": GLUE,
    "disk": {"features": 256, "detection_threshold": -10.0},
    "disk-lightglue": {"detection_threshold": -10.0, **GLUE},
    "clidd": {"filter_threshold": 0.0, "features": 256},
    "loftr": {"threshold": 0.0, "border_cells": 0},
    "eloftr": {"threshold": 0.0, "border_cells": 0},
    "matchanything": {"threshold": 0.0002, "border_cells": 0},
    "dkm": {"coarse_size": 96, "fine_size": 128, "samples": 200},
    "roma": {"coarse_size": 56, "fine_size": 64, "samples": 200},
    "mast3r": {},
}
SMALL_MAST3R = {"enc_embed_dim": 64, "enc_depth": 1, "enc_num_heads": 1, "dec_embed_dim": 64, "dec_num_heads": 1}


def with_random_weights(name, folder):
    family = BUILTINS[name]
    settings = defaults(family.declared) | SETTINGS[name]
    paths = tuple(folder / source.name for source in family.sources(settings))
    write_checkpoints(name, paths)
    info = family.info(name, name, settings, ())
    return ResolvedMatcher(
        info, name, {"torch": ""}, family.declared, SETTINGS[name], sparse=family.sparse, weights=paths
    )


def write_checkpoints(name, paths):
    torch.manual_seed(0)
    for path, contents in zip(paths, _contents(name), strict=True):
        if path.suffix == ".safetensors":
            from safetensors.torch import save_file

            save_file(contents, path)
        else:
            torch.save(contents, path)


def _contents(name):
    if name == "dkm":
        network = import_vendored("gim", "dkm.models.model_zoo.DKMv3").DKMv3(None, 64, 96)
        yield network.state_dict() | {"encoder.net.fc.bias": torch.zeros(1000)}
    elif name == "mast3r":
        from matchbench.matchers.adapters.mast3r import ARCHITECTURE

        network = import_vendored("mast3r", "mast3r.model").AsymmetricMASt3R(
            **ARCHITECTURE, **SMALL_MAST3R, dec_depth=12
        )
        yield {"args": Namespace(model="never evaluated"), "model": network.state_dict()}
    elif name == "roma":
        yield from _roma()
    else:
        yield from _kornia(name)


def _kornia(name):
    from kornia import feature

    if name.startswith("xfeat"):
        yield _calibrated(feature.XFeat().net, torch.rand(2, 3, 64, 64))
    elif name.startswith("aliked"):
        yield feature.ALIKED().state_dict()
    elif name.startswith("disk"):
        yield {"extractor": feature.DISK().state_dict()}
    elif name == "clidd":
        yield feature.CLIDD().net.state_dict()
    elif name == "loftr":
        yield {"state_dict": {f"matcher.{k}": v for k, v in feature.LoFTR(None).state_dict().items()}}
    else:
        network = feature.EfficientLoFTR(None)
        _calibrated(network.backbone, torch.rand(2, 1, 64, 64))
        yield network.state_dict()
    if name.endswith("glue"):
        yield feature.LightGlue(None, **BUILTINS[name].parts[1].architecture).state_dict()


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
