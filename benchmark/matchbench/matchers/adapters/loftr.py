"""kornia's LoFTR and EfficientLoFTR."""

from copy import deepcopy
from pathlib import Path
from typing import Any

from matchbench.matchers.checkpoints import CheckpointSource
from matchbench.matchers.interface import Image, Points, Shape, Size, Tensor, floored, rescaled
from matchbench.matchers.parts import ImageMatcher
from matchbench.matchers.settings import Setting

TRAINED_SIDE = 832  # of EfficientLoFTR's images


class SemiDense(ImageMatcher):
    """A network that takes two grey images whose sides are multiples of `multiple`."""

    memory_gib = 5
    declared = {
        "threshold": Setting(0.2, "the least confidence of a match", 0, 0.9),
        "border_cells": Setting(2, "cells of 8 pixels at the edge that get no matches", 0, 8),
    }
    multiple: int
    model: Any

    def network_size(self, shape: Shape) -> Size:
        return floored(shape, self.multiple)

    def match(self, image0: Image, image1: Image) -> tuple[Points, Points]:
        size0, size1 = self.network_size(image0.shape), self.network_size(image1.shape)
        with self.backend.computing():
            found = self.model({"image0": self._input(image0, size0), "image1": self._input(image1, size1)})
        return (
            rescaled(self.backend.points(found["keypoints0"]), size0, image0.shape),
            rescaled(self.backend.points(found["keypoints1"]), size1, image1.shape),
        )

    def configured(self, defaults: dict[str, Any]) -> dict[str, Any]:
        config = deepcopy(defaults)
        config["match_coarse"].update(thr=self.settings["threshold"], border_rm=self.settings["border_cells"])
        return config

    def _input(self, image: Image, size: Size) -> Tensor:
        import cv2

        return self.backend.input(cv2.resize(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), size))


class Loftr(SemiDense):
    title = "LoFTR"
    summary = "A transformer that matches a grid of cells and refines each match, with no detector"
    licence, url, paper = "Apache-2.0", "https://github.com/zju3dv/LoFTR", "https://arxiv.org/abs/2104.00680"
    published = (
        CheckpointSource(
            "loftr_outdoor.ckpt",
            "https://huggingface.co/kornia/loftr/resolve/0fb3b456cf176746709c38fa9cf80695a1c82dac/loftr_outdoor.ckpt",
            "21f5bec5968178e8bc8b7633441836fe5de4f47d861dd2cd7dc38e271b0479ec",
            other_names=("outdoor_ds.ckpt",),
        ),
    )
    call_s, multiple = 20, 8

    def set_up(self, *checkpoints: Path) -> None:
        from kornia.feature.loftr import loftr

        model = loftr.LoFTR(None, self.configured(loftr.default_cfg))
        model.load_state_dict(self.backend.read_weights(checkpoints[0], "state_dict"))
        self.model = self.backend.place(model)


class Eloftr(SemiDense):
    title = "EfficientLoFTR"
    summary = "A faster LoFTR, which attends over aggregated cells"
    licence, commercial = "Apache-2.0 at release; check the current terms", None
    url, paper = "https://github.com/zju3dv/EfficientLoFTR", "https://arxiv.org/abs/2403.04765"
    published = (
        CheckpointSource(
            "eloftr_outdoor.safetensors",
            "https://huggingface.co/kornia/Efficient_LOFTR/resolve/main/eloftr_outdoor.safetensors",
            None,
        ),
    )
    revision, call_s, multiple = 2, 10, 32

    def set_up(self, *checkpoints: Path) -> None:
        from kornia.feature.efficient_loftr import efficient_loftr

        config = self.configured(efficient_loftr.default_cfg)
        config["mp"] = self.backend.mixed and self.device == "cuda"  # there, it overrides the caller's autocast
        config["coarse"]["npe"], self._encoded_side = [TRAINED_SIDE] * 4, TRAINED_SIDE
        model = efficient_loftr.EfficientLoFTR(None, config)
        weights = self.backend.read_weights(checkpoints[0], "state_dict")
        model.load_state_dict({self.renamed(name): tensor for name, tensor in weights.items()})
        self.model = self.backend.place(efficient_loftr.reparameter(model))
        if self.precision != "fp32":  # the authors zero what has overflowed after these two stages; kornia does not
            for stage in (model.loftr_coarse, model.fine_preprocess):
                stage.register_forward_hook(lambda _, __, maps: tuple(m.masked_fill(m.isnan(), 0) for m in maps))

    def match(self, image0: Image, image1: Image) -> tuple[Points, Points]:
        self._encode_positions(max(TRAINED_SIDE, *self.network_size(image0.shape), *self.network_size(image1.shape)))
        return super().match(image0, image1)

    def renamed(self, name: str) -> str:
        return name

    def _encode_positions(self, side: int) -> None:
        """As the authors do, scales the positions in a larger image down to the range seen in training."""
        if side != self._encoded_side:
            from kornia.feature.efficient_loftr.utils.position_encoding import RoPEPositionEncodingSine

            width, sizes = self.model.config["coarse"]["d_model"], [TRAINED_SIDE, TRAINED_SIDE, side, side]
            for layer in self.model.loftr_coarse.layers:
                if layer.rope:
                    layer.rope_pos_enc = self.backend.place(RoPEPositionEncodingSine(width, npe=sizes))
            self._encoded_side = side
