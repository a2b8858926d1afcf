"""Back ends and precisions against torch in FP32, and the command that deploys a row."""

import re
import shlex

import pandas as pd
import pytest
from scipy.stats import ttest_rel

import made_up
from matchbench.cli import main
from matchbench.matchers import builtin
from matchbench.study.statistics import shares
from matchbench_site import build_site, selection

CELLS = """all => all.map((tr) => [tr.dataset.row, [...tr.cells].map((cell) => cell.innerText.replaceAll("−", "-"))])"""
BASES = {
    "mine/{}/fp16": "mine/{}/fp32",
    "xfeat/{}/bf16": "xfeat/{}/fp32",
    "xfeat[backend=openvino]/{}/fp32": "xfeat/{}/fp32",
    "xfeat[backend=openvino]/{}/int8": "xfeat/{}/fp32",
    "xfeat[backend=tensorrt]/{}/fp16": "xfeat/{}/fp32",
    "xfeat[backend=onnxruntime,features=512]/{}/fp32": "xfeat[features=512]/{}/fp32",
}


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    root = tmp_path_factory.mktemp("back-ends")
    build_site(made_up.back_ends(root), root / "site")
    return root / "site"


def by_row(site, name):
    table = pd.read_parquet(site / f"downloads/{name}.parquet").query("platform == 'gpu'")
    return table.set_index(table.matcher + "/" + table.resolution.astype(str) + "/" + table.precision)


def test_each_is_compared_with_torch_in_fp32_at_the_same_settings(visit, built):
    page = visit("results", {"platform": "gpu"}, built.as_uri())
    costs, errors = by_row(built, "configurations"), by_row(built, "pairs").pose_error
    for resolution in (512, 256):
        page.select_option("[name=backends]", str(resolution))
        shown = dict(page.locator("#backends tbody tr").evaluate_all(CELLS))
        bases = {row.format(resolution): base.format(resolution) for row, base in BASES.items()}
        assert set(shown) == {*bases, *bases.values()}
        for row, base in bases.items():
            _, auc, runtime, _, memory, energy = shown[row]
            paired = shares(errors[[row, base]].to_numpy().reshape(2, -1), 10)
            truth = [costs.auc_10[row] - costs.auc_10[base], *ttest_rel(*paired).confidence_interval()]
            gap, low, high = map(float, re.search(r"(\S+) \((\S+) to (\S+)\)", auc).groups())
            assert gap == pytest.approx(truth[0], abs=0.06) and low <= truth[1] + 0.06 and high >= truth[2] - 0.06
            assert ("Worse" in auc) == row.endswith("int8")
            ratios = costs.loc[row, ["runtime_ms", "memory_gib", "energy_j"]] / costs.loc[base]
            if "int8" in row:
                assert (low, high) == pytest.approx(truth[1:], abs=0.06)
            if "openvino" in row:  # its memory is the host's, and it has no energy
                assert "not comparable" in memory and energy == "–"
                assert f"{ratios.runtime_ms:.1f}× as slow" in runtime
            elif "backend" in row:
                assert f"{1 / ratios.runtime_ms:.1f}× as fast" in runtime
                assert [memory.split()[-1], energy.split()[-1]] == [
                    f"{ratios[cost] - 1:+.0%}" for cost in ("memory_gib", "energy_j")
                ]
    assert "same settings: 1 configuration" in page.inner_text("#backends")
    page.select_option("[name=platform]", "cpu")
    assert "Unsupported" in page.inner_text("#backends [data-row*=tensorrt]")
    assert "Energy" not in page.inner_text("#backends") and "was measured on gpu" in page.inner_text("#backends")


def test_details_give_the_deploy_command_where_there_is_one(visit, built):
    page = visit("index", {"platform": "gpu", "variants": "xfeat"}, built.as_uri())
    page.click("[data-matcher*=openvino][data-resolution='256'][data-precision=int8] button")
    assert shlex.split(page.inner_text("#deploy")) == [
        *("matchbench", "deploy", "xfeat[backend=openvino]", "--resolution", "256"),
        *("--precision", "int8", "--estimator", "opencv", "-o", "deployed"),
    ]
    assert '".[learned,openvino]"' in page.inner_text(".needs")
    page.keyboard.press("Escape")
    page.click("[data-matcher=xfeat][data-resolution='256'][data-precision=bf16] button")  # no GPU back end has it
    assert "--precision fp32 --estimator opencv --device cuda" in page.inner_text("#deploy")
    assert "figures above are torch's" in page.inner_text("dialog")
    page.keyboard.press("Escape")
    page.locator("[data-matcher=mine] button").first.click()
    assert page.is_visible("#program") and not page.locator("#deploy").count()


def test_the_offered_command_deploys(visit, published, tmp_path, monkeypatch):
    page = visit("index", {"task": "euroc_v1_01"}, published)
    page.click("[data-matcher=orb][data-resolution='256'][data-estimator=opencv] button")
    monkeypatch.chdir(tmp_path)
    with pytest.raises(SystemExit) as done:
        main(shlex.split(page.inner_text("#deploy"))[1:])
    assert done.value.code == 0 and (tmp_path / "deployed/match.py").is_file()
    assert set(builtin.DEPLOYABLE) == selection.DEPLOYABLE
