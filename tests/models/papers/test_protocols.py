import csv
import json
from dataclasses import replace

import numpy as np
import pytest
from click.testing import CliRunner

from flaneur.batch.files.options import FileError
from flaneur.batch.generate import generate
from flaneur.batch.protocols.chen import evaluate_chen
from flaneur.batch.protocols.cheng import evaluate_cheng
from flaneur.batch.protocols.common import tuned
from flaneur.batch.protocols.loading import load_visits
from flaneur.cli import cli
from flaneur.models.geo.distance import E7
from flaneur.models.papers.bpr import Bpr
from flaneur.models.papers.registry import MODELS
from tests.models.papers.worlds import towns


def write(path, text):
    path.write_text("\n".join(text.split()))
    return path


def evaluate(*arguments):
    return CliRunner().invoke(cli, ["evaluate", *map(str, arguments)])


@pytest.fixture(scope="module")
def city(tmp_path_factory):
    path, rows = tmp_path_factory.mktemp("city") / "city.csv", generate(3000).checkins()
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    return path


def test_checkins_load_as_the_stream_would_count_them(tmp_path):
    path = write(
        tmp_path / "checkins.csv",
        """user_id,poi_id,timestamp,lat,lon,category
        ann,bar,2024-01-03T12:00:00Z,41,-74,Pub
        ann,bar,2024-01-02T01:00:00Z,40.7,-74,Bar
        ann,bar,2024-01-01T20:00:00-05:00,40.7,-74,Bar
        bob,cafe,2024-01-06T12:00:00Z,40.8,-74,BAR
        bob,lost,2024-01-06T13:00:00Z,,,
        bob,cafe,2999-01-06T12:00:00Z,40.8,-74,BAR""",
    )
    bad, friends = [], write(tmp_path / "friends.csv", "user_id,friend_id ann,bob ann,ann bob,eve")
    visits = load_visits(path, bad.append, friends=friends)
    assert visits.counts.toarray().tolist() == [[2, 0], [0, 1]]
    assert visits.day.tolist() == [0, 2, 5]  # 01:00 UTC on Tuesday is Monday in New York
    assert visits.places.lat / E7 == pytest.approx([40.7, 40.8])
    assert visits.places.category.tolist() == [0, 0]
    assert visits.friends.toarray().tolist() == [[0, 1], [1, 0]]
    assert [row.line for row in bad] == [7]


def test_counts_load_without_days(tmp_path):
    path = write(tmp_path / "counts.csv", "user_id,poi_id,count,lat,lon a,x,3,1,2 a,x,4,1,2")
    visits = load_visits(path, pytest.fail)
    assert (visits.counts.toarray().tolist(), visits.day) == ([[7]], None)
    with pytest.raises(FileError, match="no friendship"):
        load_visits(path, pytest.fail, friends=write(tmp_path / "f.csv", "user_id,friend_id b,c"))


def test_cheng_measures_what_is_known_to_be_there():
    # With 8 of 16 places held out, MGM's top 10 are drawn evenly from 16 new ones in town.
    result = evaluate_cheng(towns(), [MODELS["mgm"]], train_shares=[0.5, 0.75], factors=[20, 30])
    assert [(t.train_share, t.factors) for t in result.trials][1:3] == [(0.5, 30), (0.75, 20)]
    trial = result.trials[0]
    mgm = trial.models["MGM"]
    assert mgm.precision_at_10 == pytest.approx(0.5, abs=0.03)
    assert mgm.recall_at_10 == pytest.approx(mgm.precision_at_10 * 10 / 8)
    assert mgm.recall_at_5 == pytest.approx(mgm.precision_at_5 * 5 / 8)
    assert trial.users["1–10"] == 120
    assert mgm.precision_at_5_by_activity["1–10"] == pytest.approx(mgm.precision_at_5)
    assert mgm.precision_at_5_by_activity[">150"] is None


def test_tuning_rejects_a_ruinous_setting(monkeypatch):
    monkeypatch.setattr(Bpr, "choices", {"regularisation": (5.0, 0.05, 4.0)})
    assert tuned(Bpr(), towns(), 20, 0, print).regularisation == 0.05


@pytest.mark.parametrize("timed", [True, False])
def test_chen_trades_precision_for_diversity(timed):
    visits = towns() if timed else replace(towns(), day=None)
    outcome = evaluate_chen(visits, [MODELS["bpr"]], beta=0.5, runs=1).models["BPR"]
    assert outcome.queries > 200 if timed else outcome.queries == 120
    assert outcome.by_beta["0"] == outcome.relevance_only
    assert outcome.by_beta["0.5"] == outcome.lc_poi
    assert outcome.lc_poi.diversity[5] > outcome.relevance_only.diversity[5]
    assert outcome.relevance_only.recall[15] == 1  # eleven places in town are new to each user
    assert outcome.random.precision[10] < outcome.lc_poi.precision[10]


def test_the_command_runs_chengs_models(city, tmp_path):
    friends = write(tmp_path / "friends.csv", "user_id,friend_id u0,u1")
    result = evaluate(city, "--protocol=cheng", "--runs=1", "--friends", friends, "--json")
    assert result.exit_code == 0, result.output
    models = json.loads(result.stdout)["trials"][0]["models"]
    assert {name.lower() for name in models} == MODELS.keys() - {"ust"}
    assert np.all([0 < model["precision_at_5"] < 1 for model in models.values()])


@pytest.mark.parametrize(("protocol", "figure"), [("cheng", "P@5"), ("chen", "div@5")])
def test_the_command_prints_tables_and_writes_a_report(city, tmp_path, protocol, figure):
    page = tmp_path / "report.html"
    flags = ["--models", "UST,popular", "--runs=1", "--tune", "--report", page]
    result = evaluate(city, "--protocol", protocol, *flags)
    assert result.exit_code == 0, result.output
    for output in (result.stdout, page.read_text("utf-8")):
        assert all(text in output for text in (figure, "UST", "Popular", "validation"))


@pytest.mark.parametrize(
    ("rows", "flags", "complaint"),
    [
        ("a,x,1,1,2,", "--protocol=cheng --models=svd", "no model is called 'svd'"),
        ("a,x,1,1,2,", "--protocol=cheng --models=pmfsr", "needs --friends"),
        ("a,x,1,1,2,", "--protocol=cheng --beta=0.5", "--beta does not apply"),
        ("a,x,1,1,2,", "--protocol=cheng", "enough places"),
        ("a,x,1,,,", "--protocol=cheng", "lat and lon"),
        ("a,x,1,1,2,", "--protocol=chen", "categories"),
        ("a,x,1,1,2,Bar", "--protocol=chen", "5 visitors"),
    ],
)
def test_the_command_says_why_it_cannot_run(tmp_path, rows, flags, complaint):
    path = write(tmp_path / "counts.csv", f"user_id,poi_id,count,lat,lon,category {rows}")
    result = evaluate(path, *flags.split())
    assert result.exit_code != 0
    assert complaint in result.stderr


@pytest.mark.parametrize(
    ("level", "expected"),
    [("category", [0, 1, 2, 3]), ("group", [0, 0, 1, 2]), ("root", [0, 0, 0, 1])],
)
def test_categories_load_at_a_level_of_the_tree(tmp_path, level, expected):
    rows = [f"a,{name},1,1,2,{name}" for name in ("Bar", "Pub", "Nightclub", "Xyzzy")]
    path = write(tmp_path / "f.csv", " ".join(["user_id,poi_id,count,lat,lon,category", *rows]))
    assert load_visits(path, print, level=level).places.category.tolist() == expected
