"""Delimited text, as people save it."""

import gzip

import pytest

from flaneur.batch.files.kinds import COUNTS, FRIENDS, PLACES
from flaneur.batch.files.options import FileError

WHEN = "2012-04-03T14:00:09-04:00"
HEADER = "user_id,poi_id,timestamp,lat,lon,category\n"
ROW = f"007,p1,{WHEN},40.5,-74.25,Café\n"
CLEAN = HEADER + ROW
MESSAGE = dict(
    zip(HEADER.split()[0].split(","), ["007", "p1", WHEN, 40.5, -74.25, "Café"], strict=True)
)


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.strip(),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", "|"),
        CLEAN.replace(",", " , "),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace("\n", ",\n"),
        HEADER + ROW.replace("\n", ",\n"),
        "\ufeff" + CLEAN,
        "sep=;\n" + CLEAN.replace(",", ";"),
        "Visits by user, April,,,,\n\n" + CLEAN,
        HEADER + "\n,,,,,\n" + ROW + "\n  \n",
        CLEAN + HEADER,
        HEADER.upper() + ROW,
        "user_id,POI_id,startTime,latitude,longitude,POI_catname\n" + ROW,
        "User ID,venueId,Checkin Time,Latitude,lng,venueCategory\n" + ROW,
        HEADER + '"' + ROW.strip().replace(",", '","') + '"',
        gzip.compress(CLEAN.encode(), mtime=0),
    ],
    ids=range(20),
)
def test_a_file_saved_another_way_reads_the_same(read, content):
    assert read(content) == ([MESSAGE], {})


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("\n\n", {}, "empty"),
        (ROW, {}, "--header or --format"),
        (CLEAN.encode("cp1252"), {}, "not UTF-8; .* --encoding"),
        (CLEAN, {"format": "snap"}, "line 1 is a header"),
        (CLEAN, {"encoding": "morse"}, "not a text encoding"),
        (CLEAN.replace("user_id", "who"), {}, "--column user_id=NAME"),
        (CLEAN.replace("lon", "east"), {}, "--column lon=NAME"),
        (CLEAN.replace("category", "LAT"), {}, "two columns are named"),
        (CLEAN, {"columns": {"city": "stadt"}}, "there is no 'stadt'"),
        (CLEAN, {"columns": {"kind": "category"}}, "have no 'kind'"),
        (CLEAN.replace("user_id", "who").replace("timestamp", "when"), {}, "--places"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-12], {}, "cut short"),
        (b"\xd0\xcf\x11\xe0sheet", {}, "save the sheet as CSV"),
        ("x" * 2_000_000, {}, "line 1 is over"),
    ],
    ids=range(14),
)
def test_an_unreadable_file_names_the_cause(read, content, options, message):
    with pytest.raises(FileError, match=message):
        read(content, **options)


def test_options_say_what_the_file_does_not(read):
    assert read(CLEAN.encode("utf-16"), encoding="utf-16") == ([MESSAGE], {})
    assert read(ROW, header=tuple(MESSAGE)) == ([MESSAGE], {})
    assert read(CLEAN.replace("poi_id", "shop"), columns={"poi_id": "Shop"}) == ([MESSAGE], {})
    assert "category" not in read(CLEAN, columns={"category": ""})[0][0]


@pytest.mark.parametrize(
    ("row", "reason"),
    [
        (ROW.replace("007", ""), "user_id: is empty"),
        (ROW.replace("007", "4.9E+15"), "user_id: was rounded"),
        (ROW.replace("007", "7" * 257), "user_id: must be"),
        (ROW.replace("40.5", "91"), "lat: must be a number from -90 to 90"),
        (ROW.replace("40.5", "inf"), "lat: is not a number"),
        (ROW.replace("40.5", "4_0"), "lat: is not a number"),
        (ROW.replace("40.5", "NaN"), "lat and lon must be given together"),
        (ROW.replace("40.5", "40,5"), "but has 7"),
        (ROW.replace("Café", "Café,"), "but has 7"),
        (ROW.replace("Café", '"Café'), "stray quote"),
        (ROW.replace("2012", "2212"), "in the future"),
        (ROW.replace("2012", "1912"), "before 1970"),
        (ROW.replace("04-03", "02-30"), "timestamp: "),
    ],
)
def test_a_bad_row_is_reported_and_its_neighbours_are_kept(read, row, reason):
    messages, bad = read(CLEAN + row + ROW)
    assert messages == [MESSAGE, MESSAGE]
    assert list(bad) == [3]
    assert reason in bad[3]


@pytest.mark.parametrize("padding", range(0, 120, 11))
def test_lines_stay_right_across_chunks_and_cells_with_line_breaks(read, small_chunks, padding):
    tall = ROW.replace("Café", f'"Caf{"e" * padding}\nand\nbar"')
    messages, bad = read("Title\n" + HEADER + (tall + "\n" + ROW + "short\n") * 5)
    assert [m["category"].count("\n") for m in messages] == [2, 0] * 5
    assert list(bad) == [8, 14, 20, 26, 32]


@pytest.mark.parametrize(
    ("cell", "separator", "category"),
    [
        ("Bar; Pub", None, "Bar; Pub"),
        ("Bar; Pub", ";", ["Bar", "Pub"]),
        ('"[""Bar"", ""Pub""]"', None, ["Bar", "Pub"]),
        ("\"['Bar', 'Pub']\"", None, ["Bar", "Pub"]),
        ("['Bar' 'Pub']", None, ["Bar", "Pub"]),
        ('"[Bar, Noodle House]"', None, ["Bar", "Noodle House"]),
        (
            '"[Food > Bar, Wills, Trusts, & Probates]"',
            None,
            ["Food > Bar", "Wills, Trusts, & Probates"],
        ),
        ('"{Bar,""Noodle House""}"', None, ["Bar", "Noodle House"]),
        ('"Food, Drink"', None, "Food, Drink"),
        ("[Closed] Bar", None, "[Closed] Bar"),
        ("NULL", None, None),
    ],
)
def test_categories(read, cell, separator, category):
    [message], _ = read(CLEAN.replace("Café", cell), category_separator=separator)
    assert message["category"] == category


def test_public_layouts(read):
    expected = MESSAGE | {"timestamp": "2012-04-03T18:00:09+00:00"}
    row = "007\tp1\tc9\tCafé\t40.5\t-74.25\t-240\tTue Apr 03 18:00:09 +0000 2012\r\n"
    assert read(row.encode("latin-1"), format="tsmc2014") == ([expected], {})
    del expected["category"]
    row = "007\t2012-04-03T18:00:09+00:00\t40.5\t-74.25\tp1\n"
    assert read(row, format="snap") == ([expected], {})
    assert read(row.replace("\t", ";"), format="snap") == ([expected], {})
    assert read("1\t2\n", [FRIENDS], format="snap")[0] == [{"user_id": "1", "friend_id": "2"}]


def test_an_empty_catalogue_cell_clears_nothing(read):
    places, bad = read("id,name,closed\np1,,Yes\np2,Tap,\np3,Inn,perhaps\n")
    assert places == [{"poi_id": "p1", "closed": True}, {"poi_id": "p2", "name": "Tap"}]
    assert bad == {4: "closed: must be true or false"}
    assert read("id,street\np1,Mott\n", [PLACES]) == ([{"poi_id": "p1"}], {})


def test_visit_counts(read):
    counts, bad = read("user;venue;visits;split\n1;p;3;Validation\n1;q;1.000;test\n", [COUNTS])
    assert counts == [{"user_id": "1", "poi_id": "p", "count": 3, "split": "tune"}]
    assert "thousands separator" in bad[3]


@pytest.mark.parametrize("delimiter", ["\t", "|", ","])
def test_quotes_in_different_rows_swallow_nothing(read, delimiter):
    names = ['"Big Al', "Plain", 'Subs 12"', "Last"]
    rows = "".join(f"p{n},{name},1,2\n" for n, name in enumerate(names))
    places, bad = read(f"id,name,lat,lon\n{rows}".replace(",", delimiter))
    assert ([place["name"] for place in places], bad) == (names, {})


def test_tabs_may_be_quoted_or_not(read):
    cells = ['"Big" Al', '"two\nlines"', '"a ""b"""', '"never closed']
    places, _ = read("id\tname\n" + "".join(f"p\t{cell}\n" for cell in cells))
    assert [p["name"] for p in places] == ['"Big" Al', "two\nlines", 'a "b"', '"never closed']


def test_ids_that_pandas_wrote_as_floats_need_a_choice(read):
    table = HEADER + ROW.replace("007", "470.0") + ROW.replace("007", "")
    with pytest.raises(
        FileError, match=r"line 2: user_id is 470\.0, .*pandas.*--float-ids integer"
    ):
        read(table)
    assert read(table, float_ids="integer")[0][0]["user_id"] == "470"
    assert read(table, float_ids="text")[0][0]["user_id"] == "470.0"
    assert [m["user_id"] for m in read(table + ROW)[0]] == ["470.0", "007"]
    assert "--float-ids" in read.notes


def test_a_file_with_no_good_row_gets_one_message(read, small_chunks):
    wrong = HEADER + ROW.replace("40.5", "583000") * 50
    with pytest.raises(FileError, match=r"none of its 50 rows .* line 2, like 49 more: lat: "):
        read(wrong)
    messages, bad = read(wrong + ROW)
    assert (messages, list(bad)) == ([MESSAGE], list(range(2, 52)))
