"""Neither a site nor an export holds a path, a host or a credential."""

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from matchbench import build_site, export
from matchbench.records.matcher import MatcherInfo
from studies import cli, make_study, published_text, run, table, write_matcher

SECRETS = ("alice", "SECRET", "intranet")
LOCATIONS = [
    "--weights=/home/alice/w.pt",
    "file:///home/alice/w.pt",
    "https://alice:SECRET@intranet/w.pt",
    "https://intranet/w.pt?signature=SECRET",
    "../../alice/client/w.pt",
    "~alice/w.pt",
    "C:\\Users\\alice smith\\w.pt",
    "\\\\intranet\\share\\w.pt",
    "alice@intranet:/srv/w.pt",
    "run -I/home/alice/w.pt",
]


def described(settings):
    return MatcherInfo(name="m", title="m", spec="m", builtin=False, revision="1", precisions=(), settings=settings)


@pytest.mark.parametrize(
    ("fault", "kind"),
    [
        ("__import__('subprocess').run(['false', 'SECRET', 'intranet'], check=True)", "CalledProcessError"),
        ("open('../../alice/client/w.pt')", "FileNotFoundError"),
        ("raise __import__('matchbench').UserError('alice has no SECRET')", "UserError"),
    ],
)
def test_an_exceptions_text_stays_on_this_machine(tmp_path, fault, kind):
    study = make_study(tmp_path, pairs=1)
    matcher = write_matcher(tmp_path, f"def match(self, *images): {fault}")
    shown = cli("run", study, "--matchers", matcher, "--resolutions", 64, "--quick", "--device", "cpu").stderr
    for local in (shown, (study / "work/failures.log").read_text()):
        assert any(secret in local for secret in SECRETS)
    export(study, tmp_path / "public")
    build_site(study, tmp_path / "site")
    assert [secret for secret in SECRETS if secret in published_text(tmp_path / "public", tmp_path / "site")] == []
    assert kind in pd.read_csv(tmp_path / "site/downloads/accuracy.csv").reason[0]


def test_settings_are_published_without_locations_and_still_tell_matchers_apart(tmp_path):
    settings = {"all": LOCATIONS, "home": "/home/alice", "hf_token": "SECRET", "options": ["--api-key", "SECRET"]}
    body = f"settings = {settings!r}\nurl = 'https://alice:SECRET@example.org/mine'"
    study = make_study(tmp_path, pairs=1)
    run(study, write_matcher(tmp_path, body))
    export(study, tmp_path / "public")
    build_site(tmp_path / "public", tmp_path / "site")
    assert [secret for secret in SECRETS if secret in published_text(tmp_path / "public", tmp_path / "site")] == []
    assert table(tmp_path / "public", "accuracy").status.tolist() == ["ok"]
    assert len({described({"weights": location}).identity for location in LOCATIONS}) == len(LOCATIONS)


@pytest.mark.parametrize("location", LOCATIONS)
def test_the_files_name_is_kept(location):
    assert described({"weights": location}).settings["weights"].endswith("…/w.pt")


def test_ordinary_settings_are_left_alone():
    settings = {"model": "facebook/dinov2-small", "stride": "1/8", "tokenizer": "bert", "max_tokens": 5, "a": "b / c"}
    settings |= {"weights": "w.pt", "size": "org/model-2.5", "metric": "auc@10", "author": "Lowe"}
    assert described(settings).settings == settings


@given(st.dictionaries(st.text("ab/:@=."), st.lists(st.sampled_from([*LOCATIONS, "token=a", " ", "x"])).map("".join)))
def test_a_stored_matcher_keeps_its_identity_and_settings(settings):
    first = described(settings)
    second = MatcherInfo.model_validate_json(first.model_dump_json())
    assert (second.identity, second.settings) == (first.identity, first.settings)
