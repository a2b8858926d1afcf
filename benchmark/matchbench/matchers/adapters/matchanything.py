"""MatchAnything's EfficientLoFTR, on kornia's network."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

from matchbench.matchers.adapters.loftr import Eloftr
from matchbench.matchers.checkpoints import CheckpointSource
from matchbench.matchers.interface import Tensor

WEIGHTS = "https://huggingface.co/zju-community/matchanything_eloftr/resolve/7bd52a4d5e2ca0f7c4edfaa518a25fb1cd6eea47/model.safetensors"
# The published file names its tensors as the transformers library does. These turn them into kornia's, in order.
RENAMES: dict[str, Any] = {
    r"^efficientloftr\.": "",
    r"stages\.0\.blocks\.0": "layer0",
    r"stages\.(\d)\.blocks": r"layer\1",
    r"\.conv1\.": ".rbr_dense.",
    r"\.conv2\.": ".rbr_1x1.",
    r"\.identity\.": ".rbr_identity.",
    r"(rbr_\w+)\.norm": r"\1.bn",
    r"local_feature_transformer\.layers\.(\d)\.(self|cross)_attention": lambda found: (
        f"loftr_coarse.layers.{2 * int(found[1]) + (found[2] == 'cross')}"
    ),
    r"aggregation\.q_aggregation": "aggregate",
    r"aggregation\.norm": "norm1",
    r"attention\.o_proj": "merge",
    r"attention\.": "",
    r"mlp\.fc1": "mlp.0",
    r"mlp\.fc2": "mlp.2",
    r"mlp\.layer_norm": "norm2",
    r"refinement_layer\.out_conv\.": "fine_preprocess.layer3_outconv.",
    r"refinement_layer\.out_conv_layers\.(\d)": lambda found: f"fine_preprocess.layer{2 - int(found[1])}",
    r"\.out_conv1": "_outconv",
    r"\.out_conv2": "_outconv2.0",
    r"\.batch_norm": "_outconv2.1",
    r"\.out_conv3": "_outconv2.3",
}


class MatchAnything(Eloftr):
    title = "MatchAnything"
    summary = "EfficientLoFTR trained to match across modalities, such as visible to thermal"
    url, paper = "https://github.com/zju3dv/MatchAnything", "https://arxiv.org/abs/2501.07556"
    published = (CheckpointSource("matchanything_eloftr.safetensors", WEIGHTS, None),)
    declared = Eloftr.declared | {"threshold": replace(Eloftr.declared["threshold"], default=0.1, low=0.0001)}

    def set_up(self, *checkpoints: Path) -> None:
        super().set_up(*checkpoints)
        self.threshold, self.border = self.settings["threshold"], self.settings["border_cells"]
        self.model.coarse_matching.get_coarse_match = self._confident_cells

    def renamed(self, name: str) -> str:
        for pattern, replacement in RENAMES.items():
            name = re.sub(pattern, replacement, name)
        return name

    def _confident_cells(self, confidence: Tensor, data: dict[str, Any]) -> dict[str, Tensor]:
        """The authors keep every pair of cells above the threshold, where kornia keeps only mutual best ones."""
        batch, cells0, cells1 = (confidence > self.threshold).nonzero(as_tuple=True)
        (points0, inner0), (points1, inner1) = self._locate(cells0, data, "hw0_c"), self._locate(cells1, data, "hw1_c")
        keep = (inner0 & inner1).nonzero()[:, 0]
        found = {"b_ids": batch, "m_bids": batch, "i_ids": cells0, "j_ids": cells1}
        found |= {"mkpts0_c": points0, "mkpts1_c": points1, "mconf": confidence[batch, cells0, cells1]}
        return {name: values[keep] for name, values in found.items()}

    def _locate(self, cells: Tensor, data: dict[str, Any], grid: str) -> tuple[Tensor, Tensor]:
        """The pixels of cells, and which of them lie clear of the border."""
        import torch

        rows, columns = data[grid]
        x, y = cells % columns, cells // columns
        inner = (x >= self.border) & (x < columns - self.border) & (y >= self.border) & (y < rows - self.border)
        return torch.stack((x, y), dim=1).float() * data["stride_c"], inner
