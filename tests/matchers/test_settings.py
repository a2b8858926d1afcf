"""Variants: their names, their values, and that each setting reaches the library."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from matchbench import UserError
from matchbench.cli.matchers import matchers
from matchbench.files import digest
from matchbench.matchers.builtin import BUILTINS
from matchbench.matchers.catalogue import resolve, survey
from matchbench.matchers.loaded import load
from matchbench.matchers.parts import OWN_CHECKPOINT
from matchbench.matchers.settings import defaults, split_list

READY = {found.name for found in survey() if found.ready}


def needs(name):
    if name not in READY:
        pytest.skip("needs its library, and its real weights in MATCHBENCH_WEIGHTS")


def points(spec, photo):
    matcher = resolve(spec)
    turned = np.ascontiguousarray(np.rot90(photo[100:260, 120:312], 2)[::-1, ::-1] // 2 + photo[300:460, 300:492] // 4)
    return load(matcher, "cpu", matcher.info.precisions[0], 1).match(photo[90:250, 100:292].copy(), turned).points


@pytest.mark.parametrize(
    ("typed", "name"),
    [
        ("sift[ratio=0.90, features=512]", "sift[features=512,ratio=0.9]"),
        ("sift [ features = 512.0 ]", "sift[features=512]"),
        ("sift[ratio=.8,features=4096]", "sift"),
        ("sift[]", "sift"),
        ("orb[ratio=1.0,features=1e3]", "orb[features=1000,ratio=1]"),
    ],
)
def test_a_name_lists_only_what_differs_from_the_defaults(typed, name):
    info = resolve(typed).info
    assert (info.name, info.family, info.identity) == (name, name.partition("[")[0], resolve(name).info.identity)


@given(st.integers(16, 20_000), st.floats(0.5, 1), st.integers(1, 12))
def test_a_name_gives_its_settings_back(features, ratio, levels):
    first = resolve(f"orb[ratio={ratio},levels={levels},features={features}]")
    assert split_list(f"sift,{first.info.name}") == ["sift", first.info.name]
    settings = resolve(first.info.name).info.settings
    assert [settings[key] for key in ("features", "ratio", "levels")] == [features, ratio, levels]


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("sift[keypoints=5]", r"no setting 'keypoints'.*features \(a whole number from 16 to 20000\)"),
        ("sift[features=5]", "cannot take features=5.*from 16 to 20000"),
        ("sift[features=100.5]", "cannot take"),
        ("sift[features=true]", "cannot take"),
        ("sift[ratio=nan]", "cannot take"),
        ("sift[ratio=0,9]", "key=value"),
        ("sift[ratio=0.9,ratio=0.7]", "each setting once"),
        ("sift[ratio=0.9", "closing bracket"),
        ("roma[coarse_size=100]", "a multiple of 14"),
        ("aliked-lightglue[model=aliked-t16]", r"model \(aliked-n16, "),
    ],
)
def test_a_wrong_setting_is_refused_with_those_that_exist(spec, message):
    with pytest.raises(UserError, match=message):
        resolve(spec)


def test_the_defaults_keep_the_identities_of_the_published_rows():
    for path in (Path(__file__).parents[2] / "data/matches").glob("*.json"):
        origin = json.loads(path.read_bytes())["record"]["origin"]
        if origin["matcher"] in ("orb", "sift"):
            assert resolve(origin["matcher"]).info.identity == origin["matcher_identity"]


def test_a_default_changes_only_together_with_its_revision():
    """A default is no part of a matcher's identity. If this fails, raise the part's revision, then renew the hash."""
    state = {name: (defaults(f.declared), [part.revision for part in f.parts]) for name, f in BUILTINS.items()}
    assert digest(state)[:12] == "a00f90782780"


OTHER = {"ratio": 0.6, "features": 20, "model": "aliked-n32", "layers": 1, "nms_radius": 6, "first_octave": 0}
OTHER |= {"detection_threshold": 0.5, "filter_threshold": 0.85, "depth_confidence": 0.05, "width_confidence": 0.05}
OTHER |= {
    "levels": 1,
    "border": 8,
    "fast_threshold": 60,
    "octave_layers": 2,
    "contrast_threshold": 0.1,
    "peak_threshold": 0.03,
}


@pytest.mark.parametrize("name", ["orb", "sift", "sift-colmap", "xfeat", "xfeat-star", "aliked-lightglue", "disk"])
def test_every_setting_changes_the_result(name, photo):
    needs(name)
    default = points(name, photo)
    for key in (key for key, setting in BUILTINS[name].declared.items() if setting is not OWN_CHECKPOINT):
        if key == "backend":
            continue  # it must change nothing
        value = 30 if (name, key) == ("disk", "detection_threshold") else OTHER[key]
        assert not np.array_equal(points(f"{name}[{key}={value}]", photo), default), key


def test_torchs_ratio_test_is_the_one_by_matrix_products(photo):
    needs("xfeat")
    matcher = load(resolve("xfeat[ratio=0.9]"), "cpu", "fp32").matcher
    features = matcher.extract(photo[:200, :200].copy()), matcher.extract(photo[20:220, 30:230].copy())
    shared, own = matcher.match_features(*features), matcher.feature_matcher.match(*features)
    assert len(own[0]) > 50 and np.array_equal(shared, own)


def test_xfeat_star_is_kornias(photo):
    needs("xfeat-star")
    loaded, images = load(resolve("xfeat-star"), "cpu", "fp32"), (photo[:200, :200].copy(), photo[9:209, 5:205].copy())
    extractor = loaded.matcher.extractor
    with extractor.backend.computing():
        expected = np.hstack(extractor.model.match_xfeat_star(*map(extractor.backend.tensor, images)))
    assert len(expected) > 50 and np.array_equal(loaded.match(*images).returned, expected)


def test_a_checkpoint_of_ones_own_is_loaded_hashed_and_not_located(tmp_path, photo):
    needs("xfeat")
    import torch

    own = Path(shutil.copy(resolve("xfeat").weights[0], tmp_path / "my run.pt"))
    first = resolve(f"xfeat[checkpoint={own}]").info
    assert first.name.startswith("xfeat[checkpoint=") and tmp_path.name not in first.model_dump_json()
    assert np.array_equal(points(f"xfeat[checkpoint={own}]", photo), points("xfeat", photo))
    torch.save({key: tensor * 1.01 for key, tensor in torch.load(own, "cpu").items()}, own)
    assert resolve(f"xfeat[checkpoint={own}]").info.identity != first.identity
    assert not np.array_equal(points(f"xfeat[checkpoint={own}]", photo), points("xfeat", photo))
    with pytest.raises(UserError, match="no checkpoint"):
        resolve("xfeat[checkpoint=absent.pt]")


def test_the_command_prints_a_matchers_settings(capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "200")
    matchers("orb")
    assert "levels 8 a whole number from 1 to 12 levels of" in " ".join(capsys.readouterr().out.split())
