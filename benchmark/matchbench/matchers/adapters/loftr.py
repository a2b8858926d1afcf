"""kornia's LoFTR and EfficientLoFTR."""

from copy import deepcopy
from pathlib import Path
from typing import Any

import cv2
from kornia.feature.efficient_loftr import efficient_loftr
from kornia.feature.efficient_loftr.utils.position_encoding import RoPEPositionEncodingSine
from kornia.feature.loftr import loftr

from matchbench.matchers.adapters.network import Network, Size, Tensor, floored, read_weights, rescaled, to_points
from matchbench.matchers.interface import Image, Points, Settings, Shape


class SemiDense(Network):
    """A network that takes two grey images whose sides are multiples of `multiple`."""

    multiple: int
    model: Any

    def network_size(self, shape: Shape) -> Size:
        return floored(shape, self.multiple)

    def match(self, image0: Image, image1: Image) -> tuple[Points, Points]:
        size0, size1 = self.network_size(image0.shape), self.network_size(image1.shape)
        with self.computing():
            found = self.model({"image0": self._input(image0, size0), "image1": self._input(image1, size1)})
        return (
            rescaled(to_points(found["keypoints0"]), size0, image0.shape),
            rescaled(to_points(found["keypoints1"]), size1, image1.shape),
        )

    def _input(self, image: Image, size: Size) -> Tensor:
        return self.tensor(cv2.resize(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), size)).to(self.dtype)


class Loftr(SemiDense):
    multiple = 8

    def __init__(self, device: str, precision: str, settings: Settings, weights: Path) -> None:
        super().__init__(device, precision)
        model = loftr.LoFTR(None, _configured(loftr.default_cfg, settings))
        model.load_state_dict(read_weights(weights, "state_dict"))
        self.model = self.place(model)


class Eloftr(SemiDense):
    multiple = 32

    def __init__(self, device: str, precision: str, settings: Settings, weights: Path) -> None:
        super().__init__(device, precision)
        config = _configured(efficient_loftr.default_cfg, settings)
        config["mp"] = precision == "mp" and self.device.type == "cuda"  # there, it overrides the caller's autocast
        self.trained_side = self._encoded_side = settings["trained_side"]
        config["coarse"]["npe"] = [self.trained_side] * 4
        model = efficient_loftr.EfficientLoFTR(None, config)
        model.load_state_dict({self.renamed(name): tensor for name, tensor in read_weights(weights).items()})
        self.model = self.place(efficient_loftr.reparameter(model))
        if precision != "fp32":  # the authors zero what has overflowed after these two stages, and kornia does not
            for stage in (model.loftr_coarse, model.fine_preprocess):
                stage.register_forward_hook(lambda _, __, maps: tuple(m.masked_fill(m.isnan(), 0) for m in maps))

    def match(self, image0: Image, image1: Image) -> tuple[Points, Points]:
        self._encode_positions(
            max(self.trained_side, *self.network_size(image0.shape), *self.network_size(image1.shape))
        )
        return super().match(image0, image1)

    def _encode_positions(self, side: int) -> None:
        """As the authors do, scales the positions in a larger image down to the range seen in training."""
        if side != self._encoded_side:
            sizes = [self.trained_side, self.trained_side, side, side]
            for layer in self.model.loftr_coarse.layers:
                if layer.rope:
                    encoding = RoPEPositionEncodingSine(self.model.config["coarse"]["d_model"], npe=sizes)
                    layer.rope_pos_enc = self.place(encoding)
            self._encoded_side = side

    def renamed(self, name: str) -> str:
        return name


def _configured(defaults: dict[str, Any], settings: Settings) -> dict[str, Any]:
    config = deepcopy(defaults)
    config["match_coarse"].update(thr=settings["threshold"], border_rm=settings["border_cells"])
    return config
