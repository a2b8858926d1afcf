import os
import subprocess
import sys
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import pytest

from matchbench.cli.matchers import matchers
from matchbench.errors import UserError
from matchbench.files import sha256_bytes
from matchbench.matchers import checkpoints
from matchbench.matchers.adapters.xfeat import Xfeat
from matchbench.matchers.builtin import BUILTINS
from matchbench.matchers.catalogue import precisions_for, resolve, survey
from matchbench.matchers.checkpoints import CheckpointSource
from matchbench.matchers.family import Family
from matchbench.matchers.interface import ResolvedMatcher
from matchbench.matchers.loaded import load
from matchbench.matchers.parts import OPENCV, VISMATCH, Stack


@pytest.fixture
def served(tmp_path, no_weights, monkeypatch):
    """The file behind the address of a built-in matcher `net`."""
    file = tmp_path / "hub" / "net.pt"
    file.parent.mkdir()
    file.write_bytes(b"weights")
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=file.parent)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        source = CheckpointSource("net.pt", f"http://127.0.0.1:{server.server_port}/net.pt", sha256_bytes(b"weights"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setitem(BUILTINS, "net", Family(type("Net", (Xfeat,), {"stack": OPENCV, "published": (source,)})))
        yield file
        server.shutdown()


def test_a_checkpoint_is_downloaded_once_and_its_hash_recorded(served):
    assert "net.pt" in survey()[-1].needs
    first = resolve("net")
    served.unlink()
    assert resolve("net") == first
    assert first.info.checkpoints[0].sha256 == sha256_bytes(b"weights")
    assert survey()[-1].ready


def test_a_download_with_another_hash_is_refused_and_not_kept(served, no_weights):
    served.write_bytes(b"other")
    with pytest.raises(UserError, match="refused"):
        resolve("net")
    assert not list(no_weights.glob("[!.]*"))


def test_a_failed_download_names_the_file_its_address_and_where_to_put_it(served, no_weights):
    served.unlink()
    with pytest.raises(UserError, match=r"net\.pt is not on this machine.*http://127\.0\.0\.1") as caught:
        resolve("net")
    assert str(no_weights / "net.pt") in str(caught.value)


@pytest.mark.parametrize("remember_above", [0, 10**9])
def test_a_named_folder_is_used_and_a_changed_file_in_it_refused(served, monkeypatch, remember_above):
    monkeypatch.setattr(checkpoints, "REMEMBER_ABOVE_BYTES", remember_above)
    assert resolve("net", served.parent).weights == (served,)
    monkeypatch.setenv("MATCHBENCH_WEIGHTS", str(served.parent))
    assert resolve("net").weights == (served,)
    served.with_name("new").write_bytes(b"Weights")
    served.with_name("new").replace(served)
    with pytest.raises(UserError, match="not the published checkpoint"):
        resolve("net")
    with pytest.raises(UserError, match="is not a folder"):
        resolve("net", served)


def test_code_in_a_checkpoint_is_not_run(tmp_path):
    torch = pytest.importorskip("torch")
    from matchbench.matchers.backend import TorchBackend

    class Payload:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    torch.save({"weight": Payload()}, tmp_path / "net.pt")
    with pytest.raises(UserError, match=r"net\.pt"):
        TorchBackend.read_weights(tmp_path / "net.pt")
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("SIFT", "Did you mean sift"),
        ("lotfr", "Did you mean loftr"),
        ("mine.py", r"file\.py:Class"),
        ("no.py:A", "no file"),
    ],
)
def test_an_unknown_matcher_gets_a_hint(spec, message):
    with pytest.raises(UserError, match=message):
        resolve(spec)


@pytest.mark.parametrize("modules", [{"absent_library": ()}, {"numpy": (99,)}])
def test_a_missing_or_old_library_is_named(monkeypatch, capsys, modules):
    monkeypatch.setattr(BUILTINS["xfeat"], "stack", Stack(modules, "the [learned] extra", ("fp32",)))
    with pytest.raises(UserError, match=r"xfeat needs the \[learned\] extra"):
        resolve("xfeat")
    matchers()
    shown = capsys.readouterr().out
    assert "xfeat: needs the [learned] extra" in shown
    assert all(name in shown for name in BUILTINS)


def test_the_protocols_nine_matchers_have_21_modes():
    assert sum(len(builtin.stack.precisions) for builtin in list(BUILTINS.values())[:9]) == 21


@pytest.mark.parametrize(
    ("name", "asked", "device", "rows"),
    [
        ("orb", ["fp16"], "cuda", ["native"]),
        ("xfeat", None, "cpu", ["fp32"]),
        ("xfeat", ["fp16", "native"], "cpu", ["fp16"]),
        ("dkm", None, "cuda:1", ["fp32", "mp", "fp16"]),
    ],
)
def test_which_precisions_get_a_row(name, asked, device, rows):
    assert precisions_for(ResolvedMatcher(BUILTINS[name].info(name, name, {}, ()), name, {}), asked, device) == rows


def test_planning_imports_no_heavy_library():
    code = """
import sys
from matchbench.matchers.catalogue import resolve, survey
[resolve(found.name) for found in survey() if found.ready]
assert not {"torch", "cv2", "kornia", "requests"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.skipif(not VISMATCH.installed, reason="needs vismatch")
def test_a_vismatch_model_runs_without_its_ransac(photo, monkeypatch):
    monkeypatch.setattr("vismatch.snapshot_download", lambda name: None)
    monkeypatch.delattr("cv2.findHomography")
    ready = resolve("vismatch:sift-nn")
    assert ready.info.precisions == ("native",)
    points = load(ready, "cpu", "native").match(photo[:200, :200].copy(), photo[16:200, 8:200].copy()).points
    assert np.median(points[:, :2] - points[:, 2:], axis=0) == pytest.approx([8, 16], abs=0.25)
    with pytest.raises(UserError, match="Did you mean superpoint-lightglue"):
        resolve("vismatch:superpoint-lightglu")


@pytest.mark.skipif(not VISMATCH.installed, reason="needs vismatch")
def test_the_files_that_a_vismatch_model_reads_are_its_checkpoints(tmp_path, monkeypatch):
    import torch
    from safetensors.torch import load_file, save_file

    torch.save({}, tmp_path / "a.pth")
    save_file({}, tmp_path / "b.safetensors")

    def get_matcher(*_):
        torch.load(tmp_path / "a.pth")
        load_file(tmp_path / "b.safetensors")
        return torch.nn.Module()

    monkeypatch.setattr("vismatch.get_matcher", get_matcher)
    assert [checkpoint.name for checkpoint in resolve("vismatch:xoftr").info.checkpoints] == ["a.pth", "b.safetensors"]
