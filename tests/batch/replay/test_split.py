"""A file's own split and targets."""

import csv
import json
import math

import pyarrow as pa
import pytest
from click.testing import CliRunner

from flaneur import evaluate
from flaneur.batch.protocols.common import ProtocolError
from flaneur.batch.replay.results import BLEND
from flaneur.batch.replay.split import STRICT, Accuracy
from flaneur.commands.trial.evaluate import command
from tests.models.engine.support import DAY, HOUR, at, visit


def habits(moved=False):
    """Each day is a trajectory, from a user's café to their bar. `moved` changes bars later."""
    rows = []
    for day in range(30):
        split = "train" if day < 12 else "val" if day < 18 else "test"
        for user in range(6):
            bar = (user + 3 * (moved and split != "train")) % 6
            for hour, place, kind, north in (
                (0, f"c{user}", "Café", user),
                (8, f"b{bar}", "Bar", bar),
            ):
                row = visit(f"u{user}", place, day * DAY + hour * HOUR + user, category=kind)
                labels = {"split": split, "trajectory_id": f"{user}_{day}", "target": int(hour > 0)}
                rows.append(row | at(north_km=north) | labels)
    return rows


def test_figures_worked_by_hand():
    accuracy = Accuracy.of([1, 2, 10, math.inf], [*"abcd"])
    assert [each["mean"] for each in accuracy.model_dump().values()] == [0.25, 0.5, 0.75, 0.4]


def test_the_command_predicts_the_test_targets_of_a_file(tmp_path):
    rows, path = habits(), tmp_path / "split.csv"
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)
    arguments = [str(path), "--protocol", "split", "--json"]
    result = json.loads(CliRunner().invoke(command, arguments, catch_exceptions=False).stdout)
    assert result["queries"] == 12 * 6
    assert result["models"][BLEND]["acc_at_5"]["mean"] == 1
    assert result["models"][STRICT]["acc_at_5"]["mean"] == 1
    assert result["models"]["popularity"]["acc_at_1"]["mean"] < 0.2


def test_the_stricter_setting_learns_nothing_from_other_trajectories():
    """Leaving out the validation rows alters only the model that streams them."""
    rows = habits(moved=True)
    whole = evaluate(rows, "split").models
    without = evaluate([row for row in rows if row["split"] != "val"], "split").models
    assert whole[STRICT] == without[STRICT]
    assert whole[BLEND].mrr.mean > without[BLEND].mrr.mean > whole[STRICT].mrr.mean


def test_validation_predicts_the_validation_rows_and_every_row_is_a_target_by_default():
    rows = [row | {"target": None} for row in habits()]
    result = evaluate(pa.Table.from_pylist(rows), "split", validation=True)
    assert (result.queries, result.data.checkins) == (6 * 6 * 2, 18 * 6 * 2)
    with pytest.raises(ProtocolError, match="nothing to predict"):
        evaluate([row for row in rows if row["split"] != "test"], "split")
