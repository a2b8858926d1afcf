"""Where the checkpoints of built-in matchers come from: their authors, or a model hub at a pinned revision."""

from matchbench.matchers.checkpoints import CheckpointSource

_XFEAT = "https://github.com/verlab/accelerated_features/raw/e92685f57f8318b18725c5c8c0bd28c7fe188d9a/weights"
_LIGHTGLUE = "https://github.com/cvg/LightGlue/releases/download/v0.1_arxiv"

XFEAT = CheckpointSource(
    "xfeat.pt", f"{_XFEAT}/xfeat.pt", "0f5187fd7bedd26c7fe6acc9685444493a165a35ecc087b33c2db3627f3ea10b"
)
LIGHTERGLUE = CheckpointSource(
    "xfeat-lighterglue.pt",
    f"{_XFEAT}/xfeat-lighterglue.pt",
    "766102df37f11189efe5b0811d1f47c72b22629b79bfabfcfff9d2a2f84654b8",
)
ALIKED = CheckpointSource(
    "aliked-n16.pth",
    "https://github.com/Shiaoming/ALIKED/raw/683d7c65197395c0b3f01ebe76e1084a27e73a65/models/aliked-n16.pth",
    "5be8704840ed662d9d8c561bf7279c222092674e7eb05fd0feab94899e9d82f2",
)
ALIKED_LIGHTGLUE = CheckpointSource(
    "aliked_lightglue.pth",
    f"{_LIGHTGLUE}/aliked_lightglue.pth",
    "d975e965b105311a6143194852297dff4f02aea5cc2e10cecfed966ca0e22503",
)
DISK = CheckpointSource(
    "depth-save.pth",
    "https://github.com/cvlab-epfl/disk/raw/8dc6d4d65b47210f629e21ad1fbfb56944b11696/depth-save.pth",
    "9c2ee4ded238892dfa51569941372601e35e4a74aa6f84ea80053d2ab1c07abe",
    other_names=("disk-depth-save.pth",),
)
DISK_LIGHTGLUE = CheckpointSource(
    "disk_lightglue.pth",
    f"{_LIGHTGLUE}/disk_lightglue.pth",
    "b5b21d47ea24f2c5e501aec9c91b9716e4c8c3429a4dc1e615c133c4c9378335",
)
LOFTR = CheckpointSource(
    "loftr_outdoor.ckpt",
    "https://huggingface.co/kornia/loftr/resolve/0fb3b456cf176746709c38fa9cf80695a1c82dac/loftr_outdoor.ckpt",
    "21f5bec5968178e8bc8b7633441836fe5de4f47d861dd2cd7dc38e271b0479ec",
    other_names=("outdoor_ds.ckpt",),
)
ELOFTR = CheckpointSource(
    "eloftr_outdoor.safetensors",
    "https://huggingface.co/kornia/Efficient_LOFTR/resolve/main/eloftr_outdoor.safetensors",
    None,
)
MATCHANYTHING = CheckpointSource(
    "matchanything_eloftr.safetensors",
    "https://huggingface.co/zju-community/matchanything_eloftr/resolve/7bd52a4d5e2ca0f7c4edfaa518a25fb1cd6eea47/model.safetensors",
    None,
)
DKM = CheckpointSource(
    "DKMv3_outdoor.pth", "https://github.com/Parskatt/storage/releases/download/dkmv3/DKMv3_outdoor.pth", None
)
_MAST3R = "MASt3R_ViTLarge_BaseDecoder_512_catmlpdpt_metric.pth"
MAST3R = CheckpointSource(
    _MAST3R,
    f"https://download.europe.naverlabs.com/ComputerVision/MASt3R/{_MAST3R}",
    "e28f91b488554653e2b46ddae9c78c1143e0bcb2e27d3e26cdb0b717f1568eb2",
)
ROMA = CheckpointSource(
    "roma_outdoor.pth",
    "https://github.com/Parskatt/storage/releases/download/roma/roma_outdoor.pth",
    "c7a45c80d41ad788a63c641d1b686d7cb3f297f40097c6f4e75039889e5cc8ba",
)
DINOV2 = CheckpointSource(
    "dinov2_vitl14_pretrain.pth",
    "https://dl.fbaipublicfiles.com/dinov2/dinov2_vitl14/dinov2_vitl14_pretrain.pth",
    "d5383ea8f4877b2472eb973e0fd72d557c7da5d3611bd527ceeb1d7162cbf428",
)
