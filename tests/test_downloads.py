"""Checkpoint downloads, against a loopback server that misbehaves to order."""

import json
import os
import struct
import tomllib
from pathlib import Path

import pytest

from loopback import serving
from matchbench.errors import UserError
from matchbench.files import sha256_bytes
from matchbench.matchers import checkpoints

ROOT = Path(__file__).parents[1]
PAGE = b"<!doctype html><title>Sign in to this network</title>"


def safetensors(fill, size=400_000):
    header = json.dumps({"w": {"dtype": "U8", "shape": [size], "data_offsets": [0, size]}}).encode()
    return struct.pack("<Q", len(header)) + header + fill * size


WEIGHTS = safetensors(b"a")


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.delenv(checkpoints.FOLDER_VARIABLE, raising=False)
    monkeypatch.setattr(checkpoints, "cache_folder", lambda: tmp_path / "cache")
    with serving(WEIGHTS, monkeypatch) as server:
        yield server


def fetch(url, sha256=None, weights=None):
    return checkpoints.fetch(checkpoints.CheckpointSource("net.safetensors", f"{url}/net", sha256), weights)[0]


@pytest.mark.parametrize("body", [PAGE, b"", WEIGHTS[:-1]], ids=["a web page", "empty", "cut short"])
def test_what_is_not_a_checkpoint_is_not_kept(server, tmp_path, body):
    server.body = body
    with pytest.raises(UserError, match="refused"):
        fetch(server.url)
    assert not list(tmp_path.glob("cache/[!.]*"))
    server.body = WEIGHTS
    assert fetch(server.url).read_bytes() == WEIGHTS


def test_a_web_page_in_the_cache_is_replaced_and_one_in_a_named_folder_refused(server, tmp_path):
    for folder in ("cache", "named"):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "net.safetensors").write_bytes(PAGE)
    assert fetch(server.url).read_bytes() == WEIGHTS
    with pytest.raises(UserError, match="is not a checkpoint"):
        fetch(server.url, weights=tmp_path / "named")
    assert (tmp_path / "named" / "net.safetensors").read_bytes() == PAGE


@pytest.mark.parametrize("legacy", [False, True])
def test_both_of_torchs_formats_are_checkpoints(server, tmp_path, legacy):
    torch = pytest.importorskip("torch")
    torch.save({"w": torch.ones(3)}, tmp_path / "net.pth", _use_new_zipfile_serialization=not legacy)
    server.body = (tmp_path / "net.pth").read_bytes()
    assert fetch(server.url).read_bytes() == server.body


@pytest.mark.parametrize("ranges", [True, False])
@pytest.mark.parametrize("sha256", [None, sha256_bytes(WEIGHTS)], ids=["no hash", "hash"])
def test_a_broken_transfer_goes_on(server, sha256, ranges):
    server.script, server.ranges = [503, "cut", "cut"], ranges
    assert fetch(server.url, sha256).read_bytes() == WEIGHTS
    starts = [start for _, start in server.seen]
    assert 0 < starts[2] < starts[3] if ranges else starts == [0] * 4


@pytest.mark.parametrize("later", [WEIGHTS, safetensors(b"b")], ids=["same file", "changed file"])
def test_the_next_command_resumes_unless_the_file_has_changed(server, later):
    server.script = ["cut", *[503] * 5]
    with pytest.raises(UserError, match=r"could not be downloaded \(HTTP 503\)"):
        fetch(server.url)
    server.body = later
    assert fetch(server.url).read_bytes() == later
    assert (server.seen[-1][1] > 0) == (later == WEIGHTS)


def test_a_file_that_is_not_there_is_asked_for_once(server):
    server.script = [404]
    with pytest.raises(UserError, match="HTTP 404"):
        fetch(server.url)
    assert len(server.seen) == 1


def test_a_download_has_the_mode_of_any_new_file(server, tmp_path):
    previous = os.umask(0o022)
    try:
        (tmp_path / "other").touch()
        assert fetch(server.url).stat().st_mode == (tmp_path / "other").stat().st_mode
    finally:
        os.umask(previous)


def test_hf_endpoint_names_a_mirror_of_the_hub(server, monkeypatch):
    monkeypatch.setenv("HF_ENDPOINT", f"{server.url}/mirror/")
    assert fetch("https://huggingface.co/owner/model/resolve/main").read_bytes() == WEIGHTS
    assert server.seen == [("/mirror/owner/model/resolve/main/net", 0)]


def test_no_extra_allows_a_torch_that_runs_code_from_checkpoints():
    from packaging.requirements import Requirement

    extras = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["optional-dependencies"]
    for extra in ("learned", "vismatch"):
        [torch] = [needed for needed in map(Requirement, extras[extra]) if needed.name == "torch"]
        assert "2.5.1" not in torch.specifier and "2.6.0" in torch.specifier


def test_the_dockerfile_builds_no_package_under_the_images_constraints():
    lines = (ROOT / "docs/docker/Dockerfile").read_text("utf-8").splitlines()
    installs = [line for line in lines if "pip install" in line]
    assert installs and all("PIP_CONSTRAINT= pip install" in line for line in installs)
