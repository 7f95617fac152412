"""A notebook's data, and replies as tables."""

import re
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import shapely

from flaneur import InvalidCheckInsError, Place, Recommender
from flaneur.models.events.frames import intakes
from flaneur.models.tables.display import as_frame

NOON = datetime(2024, 5, 1, 12, tzinfo=UTC)
VISITS = [
    {"user_id": 2**62 + 1, "poi_id": "a", "timestamp": NOON, "lat": 40.72, "lon": -74.0},
    {"user_id": 7, "poi_id": "b", "timestamp": NOON, "category": "Bar", "name": "B"},
    {"user_id": 7, "poi_id": "a", "timestamp": NOON.replace(year=1971), "category": "Park"},
]
PLACES = [
    {"poi_id": "a", "lat": 40.72, "lon": -74.0, "category": ["Bar", "Pub"], "name": "<b>$A$"},
    {"poi_id": "b", "lat": 40.73, "lon": -74.0, "category": ["Park"], "attributes": {"price": 2}},
    {"poi_id": "c", "closed": True},
]


def columns(rows):
    names = dict.fromkeys(name for row in rows for name in row)
    return {name: [row.get(name) for row in rows] for name in names}


FRAMES = {
    "pandas": pd.DataFrame,
    "nullable": lambda rows: pd.DataFrame(rows).convert_dtypes(),
    "records": lambda rows: pd.DataFrame(rows).to_dict("records"),
    "series": pd.Series,
    "polars": lambda rows: pl.DataFrame(columns(rows)),
    "lazy": lambda rows: pl.LazyFrame(columns(rows)),
    "arrow": lambda rows: pa.table(columns(rows)),
    "batch": lambda rows: pa.record_batch(columns(rows)),
}
each_library = pytest.mark.parametrize("frame", FRAMES.values(), ids=FRAMES)


def state(visits=(), places=()):
    recommender = Recommender()
    recommender.update_places(places)
    recommender.learn(visits)
    engine = recommender.engine
    users = {u: list(engine.export_checkins(u, r, None)) for u, r in recommender.records.items()}
    return users, list(engine.export_places())


@each_library
def test_a_frame_teaches_what_its_rows_would(frame):
    assert state(frame(VISITS), frame(PLACES)) == state(VISITS, PLACES)
    assert state(frame(VISITS[:2])) == state(VISITS[:2])


@each_library
def test_rows_with_gaps_are_refused_by_position_and_the_rest_are_learnt(frame, monkeypatch):
    monkeypatch.setattr("flaneur.models.tables.frames.SLICE_ROWS", 2)
    visit = VISITS[1]
    rows = [visit, visit | {"user_id": None}, visit | {"user_id": 8}, visit | {"timestamp": None}]
    recommender = Recommender()
    with pytest.raises(InvalidCheckInsError) as refused:
        recommender.learn(frame(rows))
    assert [(each.index, each.reason.split(":")[0]) for each in refused.value.refusals] == [
        (1, "user_id"),
        (3, "timestamp"),
    ]
    assert set(recommender.records) == {"7", "8"}


@each_library
def test_a_type_column_tells_events_apart(frame):
    rows = [VISITS[1], {"type": "like"} | VISITS[1], {"type": "forget", "user_id": 9}]
    users, _ = state(frame(rows))
    assert users == state(rows)[0]
    assert {event.get("type") for event in users["7"]} == {None, "like"}


@pytest.mark.parametrize("other", [1_600_000_000, 0, 5, -1, 1_600_000_000_000, 2**62])
def test_a_column_of_epoch_numbers_reads_as_its_rows_do(other):
    times = [1_700_000_000, other, 10**8]
    rows = [{"user_id": "u", "poi_id": "p", "timestamp": time} for time in times]

    def read(given):
        [(_, ([(work, _)], refusals))] = intakes(given)
        return work.time.tolist(), refusals

    assert read(pa.table(columns(rows))) == read(rows)


def test_columns_go_by_the_names_that_files_use():
    frame = pd.DataFrame({"User ID": [7], "venueId": ["a"], 3: [object()]})
    frame["shape"] = [shapely.Point(-74, 40.72)]
    frame["venueCategory"] = pd.Categorical([None])
    expected = state([VISITS[0] | {"user_id": 7}])
    assert state(frame.assign(utcTime=pd.Timestamp("2024-05-01 12:00"))) == expected
    assert state(frame.set_index(pd.DatetimeIndex(["2024-05-01 08:00"], name="time"))) == expected
    with pytest.raises(ValueError, match="no column for timestamp"):
        state(frame)


def test_an_id_that_lost_its_digits_is_refused():
    with pytest.raises(InvalidCheckInsError, match="user_id"):
        state(pd.DataFrame([VISITS[0] | {"user_id": np.float64(2**62)}]))


@pytest.fixture(scope="module")
def reply():
    recommender = Recommender()
    recommender.update_places(PLACES)
    return recommender.recommend(lat=np.float32(40.72), lon=-74, k=np.int64(2))


@pytest.mark.parametrize(
    ("library", "kind"), [("pandas", pd.DataFrame), ("polars", pl.DataFrame), ("pyarrow", pa.Table)]
)
def test_a_reply_as_a_frame(reply, library, kind):
    frame = reply.to_frame(library)
    assert isinstance(frame, kind)
    rows = pa.table(frame).to_pylist()
    assert [(r["rank"], r["poi_id"]) for r in rows] == list(
        enumerate((item.poi_id for item in reply.items), 1)
    )
    assert len(reply.model_copy(update={"items": []}).to_frame(library)) == 0


@pytest.mark.parametrize("library", ["pandas", "polars", "pyarrow"])
def test_each_attribute_is_a_column_of_one_type(library):
    places = [
        Place(poi_id="a", attributes={"price": "low", "stars": 4, "cuisine": ["thai"]}),
        Place(poi_id="b", attributes={"price": 2, "stars": 4.5}),
    ]
    table = pa.table(as_frame(places, Place, library)).to_pydict()
    assert [table[f"attributes.{name}"] for name in ("price", "stars", "cuisine")] == [
        ["low", "2"],
        [4, 4.5],
        [["thai"], None],
    ]


def test_a_reply_shows_as_a_table_in_which_text_stays_text(reply):
    html = reply._repr_html_()
    assert html.count("<tr>") == 3
    assert "&lt;b&gt;$A$" in html and "<b>" not in html


def test_the_manuals_example_runs(tmp_path, monkeypatch):
    page = (Path(__file__).parents[3] / "docs/notebooks.md").read_text()
    [example] = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    monkeypatch.chdir(tmp_path)
    exec(example, {})
