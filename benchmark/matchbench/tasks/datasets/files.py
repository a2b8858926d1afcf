"""The address and hash of each data set's files."""

from typing import NamedTuple


class Download(NamedTuple):
    url: str
    checksum: str | None = None  # SHA-256 or MD5; without one, the task records what arrived
    listing: bool = False  # of pairs, which a local copy of the images need not hold

    @property
    def name(self) -> str:
        return self.url.rpartition("/")[2]


_RAW = "https://raw.githubusercontent.com"
_MIRROR = "https://github.com/Parskatt/storage/releases/download"  # of LoFTR's files on Google Drive
_LOFTR = f"{_RAW}/zju3dv/LoFTR/df7ca80f917334b94cfbe32cc2901e09a80e70a8/assets/scannet_test_1500"
_XFEAT = f"{_RAW}/verlab/accelerated_features/e92685f57f8318b18725c5c8c0bd28c7fe188d9a/assets"
_HPATCHES = "https://huggingface.co/datasets/vbalnt/hpatches/resolve/594f211e80b75081ad84a396c93960c8653235f8"
_BUDDHA = f"{_RAW}/alicevision/dataset_buddha/9067f679eb5a772c3e818b7a12dc35882c071858/buddha"
_EPFL = "https://documents.epfl.ch/groups/c/cv/cvlab-unit/www/data/multiview/data"
_TUM = "https://cvg.cit.tum.de/rgbd/dataset"

_STRECHA_HASHES = {
    ("fountain_dense", "images"): "94df79b5645a0ca07f82cee30e59e1cf9e0cefaefae817a4adb80a0f02e30cd5",
    ("fountain_dense", "cameras"): "6d4724b6868832289844149f1a519c23e8504e0cce9beb3356c73273e5217fc5",
    ("herzjesu_dense", "images"): "875bc1fb0f928d39f6ebcbc5c62fd8fde379a059ce34be97b5e36f55cb5f07cd",
    ("herzjesu_dense", "cameras"): "6362513b483ca75704f2e5600d7c715c9ba9d306c84c3e691802e7f99488cbcc",
    ("castle_dense", "images"): "a12c820637ed67c42197070ad339ce62c236f92111177e810877dce63cc99fb9",
    ("castle_dense", "cameras"): "352a5386f0e5c69a161c0c6385f7fb4e90bc2596bd7aea5f2babea31d8c17efd",
}
_BUDDHA_HASHES = {
    "00006._c.png": "905d8132f5877d3e0d9f8b764633a1971ee89dc61f0de81a2c6ba7ef369c3798",
    "00006_P.txt": "277aaa915026d40d1a80f1f9ca29d76c2ff9eae900e4619a60d401832e44d803",
    "00007._c.png": "5dcd5ccc571520ab8cedc156be859f44279cfb16786af6083d0df6b190fc912c",
    "00007_P.txt": "ca6920515f7954c19b637db89d9b19719aca3234edcb645805a2dd50d77df4cd",
    "00010._c.png": "2affef598f9965e4cfcb17e531d7bd29bb344566518920aad23d38275c247d33",
    "00010_P.txt": "66f3e813e8e3aee85db4cc0c3b22385b1745c293c624db19ad7bca248f22b0cf",
    "00018._c.png": "c85ab8f07d65d6f91fd53eef05de196ac056529ce5f3ce448e725c96dde64ad0",
    "00018_P.txt": "72069d5b227af48e97b2b931d0c8f31ac3338e917c6a49c7e9ff8c766b8eab85",
    "00028._c.png": "1e17ed1d931b3fa3e29e05315a9de9beff071048d4413caf7e25bbe98e071215",
    "00028_P.txt": "212c76ec40210b8ca9eea29d106653ce36ba8f7d65aaf0244000c10534e6564d",
    "00042._c.png": "3c24c7333bfbd9fb7667dee97bab4b0caf55df0c718338b72564fc682d52a360",
    "00042_P.txt": "484a6a4380c38c958688290dcf0e955d6f75ddaed767efdeb6101195c142541a",
    "00046._c.png": "b294d9f2de749b9ab7862582da05d6ad1ddfb424eaf089d1e048ac65fc8fab3f",
    "00046_P.txt": "21251a422da96541a7846d0e83b4ca6742f315545f5fd19903e1e97b95fccd43",
    "00047._c.png": "7e57f92760c0dfc83f2b3f8953c412ce5df8fc551d55a90cb9c8442095891693",
    "00047_P.txt": "43e8f0f826ecb29937eb83ef61cad59ea3aa0f6c7d1f2e3de9e117629c5c5167",
    "00049._c.png": "7a33e9afe15e18ae07e921658cdd6587028d3991be439bf66754faeb7f43a08d",
    "00049_P.txt": "bfe68fcca63226978c75b15cc27cf4df66dd978e5de1a7a960c3a0750f95dbbf",
    "00052._c.png": "1d8b68b9f3b1a17ac6736d239ee5e369e745cc7543940a8b364e5fd046433c37",
    "00052_P.txt": "563929e06ca39714603e09beba762f77b1a094f748369888893b211d37aecb72",
    "00055._c.png": "d5266845dbbe58326bfcd161efa343fd7675b7bd828a0cae37fd4545c1ded24e",
    "00055_P.txt": "0f3a31f39e99263be6308db0f97f3af5a959dc0bf46b837ae1df8939f3c79891",
    "00060._c.png": "d48fbc95c3ee9647ee848a2a0c1d88d69b4cb059b1e3eec5e22fc691413c8792",
    "00060_P.txt": "8520101e920965e3d534f3f038a20f85401b99fc24d1910e4ff1b94606588887",
    "00065._c.png": "193b8c5074ea1320b634bbb50aa9b1cdb12763967b76f16d9e0233456e9ddb66",
    "00065_P.txt": "855581dbece09d9c52cf16897eee3c93bac3efa8f869a3ed69691b20a47d07e1",
}

MEGADEPTH = (
    Download(f"{_XFEAT}/megadepth_1500.json", "6aa01108aa26b1d5f5f1aad58a35514a173febd525f71cdab312ef72edbcca19", True),
    Download(f"{_MIRROR}/mega1500/megadepth_test_1500.tar"),
)
SCANNET = (
    Download(f"{_LOFTR}/test.npz", "b982b9c1f762e7d31af552ecc1ccf1a6add013197f74ec69c84a6deaa6f580ad", True),
    Download(f"{_LOFTR}/intrinsics.npz", "25ac102c69e2e4e2f0ab9c0d64f4da2b815e0901630768bdfde30080ced3605c", True),
    Download(f"{_MIRROR}/scannet1500/scannet_test_1500.tar"),
)
HPATCHES = (
    Download(
        f"{_HPATCHES}/hpatches-sequences-release.zip",
        "99cf7e1ca167896eb4ca2fe3d903beff6566243a3c0c8e07a13a2596648ad670",
    ),
)
WXBS = (Download("http://cmp.felk.cvut.cz/wbs/datasets/WxBS_v1.1.zip", "66da037e7d20487e86db147307615870"),)
ROADSCENE = (Download("https://github.com/hanna-xu/RoadScene/archive/ab71420f8fc96396eeb97eecf3694909b3feb656.zip"),)
BUDDHA = tuple(Download(f"{_BUDDHA}/{name}", sha256) for name, sha256 in _BUDDHA_HASHES.items())
STRECHA = tuple(
    Download(f"{_EPFL}/{scene}/urd/{scene}_{part}.tar.gz", sha256) for (scene, part), sha256 in _STRECHA_HASHES.items()
)
TUM_OFFICE = (
    Download(
        f"{_TUM}/freiburg3/rgbd_dataset_freiburg3_long_office_household.tgz",
        "c7cd8e1afb87c80e5744a356214819b110fa09b4744fa4ba0cc2382f9ba59e9c",
    ),
)
TUM_DESK = (
    Download(
        f"{_TUM}/freiburg2/rgbd_dataset_freiburg2_desk.tgz",
        "1a0756d72510a26e26e2a02bf0b6c69c2796619fca531e176fc2e5110173807c",
    ),
)
