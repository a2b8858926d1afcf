"""kornia's LightGlue, with the weights that were trained for each extractor."""

import re
from dataclasses import replace
from pathlib import Path
from typing import ClassVar

from matchbench.matchers.adapters import aliked, xfeat
from matchbench.matchers.checkpoints import CheckpointSource
from matchbench.matchers.interface import Points, Tensor
from matchbench.matchers.parts import FeatureMatcher, Features
from matchbench.matchers.settings import Setting

REPOSITORY = "https://github.com/cvg/LightGlue"


def _settings(layers: int, depth_confidence: float, width_confidence: float) -> dict[str, Setting]:
    return {
        "layers": Setting(layers, "the most layers that run", 1, layers),
        "depth_confidence": Setting(depth_confidence, "stops once this share of points is sure; -1 never", -1, 1),
        "width_confidence": Setting(
            width_confidence, "drops points that are this sure to have no match; -1 none", -1, 1
        ),
        "filter_threshold": Setting(0.1, "the least confidence of a match", 0, 0.9),
    }


def _published(name: str, sha256: str) -> tuple[CheckpointSource, ...]:
    return (CheckpointSource(name, f"{REPOSITORY}/releases/download/v0.1_arxiv/{name}", sha256),)


class LightGlue(FeatureMatcher):
    title = "LightGlue"
    summary = "matched by a transformer that stops early"
    licence, url, paper = "Apache-2.0", REPOSITORY, "https://arxiv.org/abs/2306.13643"
    memory_gib, call_s = 0.5, 1.0
    architecture: ClassVar[dict[str, int]] = {"input_dim": 128, "n_layers": 9}
    declared = _settings(9, 0.95, 0.99)

    def set_up(self, *checkpoints: Path) -> None:
        from kornia import feature

        options = {key: self.settings[key] for key in ("depth_confidence", "width_confidence", "filter_threshold")}
        # LightGlue overrides the caller's autocast with `mp`, and with `flash` it attends in half precision.
        options |= {"mp": self.backend.mixed, "flash": self.precision in ("mp", "fp16")}
        model = feature.LightGlue(None, **self.architecture, **options)
        weights = {
            re.sub(r"^(self_attn|cross_attn)\.(\d+)", r"transformers.\2.\1", name): tensor
            for name, tensor in self.backend.read_weights(checkpoints[0]).items()
        }
        weights["confidence_thresholds"] = model.confidence_thresholds  # computed, not learned
        model.load_state_dict({name: weights[name] for name in model.state_dict()})  # the files hold unused tensors too
        layers = model.conf.n_layers = self.settings["layers"]  # every layer was trained to be the last
        del model.transformers[layers:], model.log_assignment[layers:], model.token_confidence[layers - 1 :]
        self.model = self.backend.place(model)
        self.backend.spare_from_bf16(model.posenc, *model.log_assignment)

    def match(self, features0: Features, features1: Features) -> tuple[Points, Points]:
        with self.backend.computing():
            pairs = self.model({"image0": self._input(features0), "image1": self._input(features1)})["matches"][0]
            return self.backend.points(features0.points[pairs[:, 0]]), self.backend.points(
                features1.points[pairs[:, 1]]
            )

    def _input(self, features: Features) -> dict[str, Tensor]:
        import torch

        return {
            "keypoints": features.points[None],
            "descriptors": features.descriptors[None].to(self.backend.dtype),
            "image_size": torch.tensor([features.shape[1::-1]], device=self.backend.device),
        }


class AlikedLightGlue(LightGlue):
    published = _published("aliked_lightglue.pth", "d975e965b105311a6143194852297dff4f02aea5cc2e10cecfed966ca0e22503")
    # The tiny model's descriptors are too short for these weights.
    requires = {
        "model": replace(
            aliked.Aliked.declared["model"], meaning="LightGlue was trained on the first", choices=(*aliked.MODELS,)[1:]
        )
    }


class DiskLightGlue(LightGlue):
    published = _published("disk_lightglue.pth", "b5b21d47ea24f2c5e501aec9c91b9716e4c8c3429a4dc1e615c133c4c9378335")


class LighterGlue(LightGlue):
    title = "LighterGlue"
    summary = "matched by a smaller LightGlue"
    url, paper = xfeat.Xfeat.url, xfeat.Xfeat.paper
    published = (
        CheckpointSource(
            "xfeat-lighterglue.pt",
            f"{xfeat.WEIGHTS}/xfeat-lighterglue.pt",
            "766102df37f11189efe5b0811d1f47c72b22629b79bfabfcfff9d2a2f84654b8",
        ),
    )
    call_s = 1.8
    architecture = {"input_dim": 64, "descriptor_dim": 96, "n_layers": 6, "num_heads": 1}
    declared = _settings(6, -1.0, 0.95)
