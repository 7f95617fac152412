import io
from datetime import UTC, datetime

import pytest

from flaneur.batch.files.options import FileError
from flaneur.batch.files.reader import read_batches

WALL = "2012-04-13T14:00:09"


def table(*times, column="timestamp"):
    return f"user;poi;lat;lon;{column}\n" + "".join(f"u;p;40.7;-74;{time}\n" for time in times)


def stamps(result):
    messages, bad = result
    assert not bad
    return [message["timestamp"] for message in messages]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("2012-04-13 14:00:09.250", WALL),
        ("2012/4/13 14:00:09", WALL),
        ("13.04.2012 14:00:09", WALL),
        ("4/13/2012 2:00:09 PM", WALL),
        ("4/13/12 12:05 am", "2012-04-13T00:05:00"),
        ("13-Apr-12 14:00:09", WALL),
        ("Friday, April 13th, 2012 at 2:00:09 p.m.", WALL),
        ("20120413140009", WALL),
        ("20120413", "2012-04-13T00:00:00"),
        ("20120413T140009Z", WALL + "+00:00"),
        ("20120413T1400Z", "2012-04-13T14:00:00+00:00"),
        ("2012-04-13 14:00:09-04", WALL + "-04:00"),
        ("2012-04-13 14:00:09 UTC", WALL + "+00:00"),
        ("Fri, 13 Apr 2012 14:00:09 GMT+0530", WALL + "+05:30"),
        ("Fri Apr 13 14:00:09 +0000 2012", WALL + "+00:00"),
        ("1334325609", 1334325609),
        ("1334325609,5", 1334325609),
        ("1334325609250", 1334325609),
        ("1334325609250000000", 1334325609),
    ],
)
def test_spellings(read, text, expected):
    assert stamps(read(table(text))) == [expected]


@pytest.mark.parametrize(
    "text",
    ["41012.58", "1.33433E+09", "201204131400", "2012-04-13 14:00 EST", "14:00", "April 2012"],
)
def test_what_could_be_misread_is_a_bad_row(read, text):
    messages, bad = read(table(text))
    assert not messages
    assert bad[2].startswith("timestamp: ")


def test_zones(read):
    assert stamps(read(table(WALL, column="utcTimestamp"))) == [WALL + "+00:00"]
    assert stamps(read(table(WALL, WALL + "Z"), timezone="Asia/Tokyo")) == [
        WALL + "+09:00",
        WALL + "+00:00",
    ]
    with pytest.raises(FileError, match="--timezone"):
        read(table(WALL), timezone="Mars/Olympus")


def test_date_and_time_in_two_columns(read):
    assert stamps(read(table("13/04/2012;14:00:09", column="Date;Time"))) == [WALL]


def test_a_time_with_no_offset_needs_a_position(read):
    messages, bad = read(f"user,poi,time\nu,p,{WALL}Z\nu,p,{WALL}\n")
    assert len(messages) == 1
    assert "needs lat and lon" in bad[3]


def test_the_last_row_can_settle_the_order_of_the_first(read, small_chunks):
    found = stamps(read(table(*["03/04/2012"] * 40, "13/04/2012")))
    assert found[0] == "2012-04-03T00:00:00"


def test_an_ambiguous_order_names_the_option_that_settles_it(read):
    dates = table("04/04/2012", "03/04/2012")
    with pytest.raises(FileError, match=r"line 3: .* --date-order dmy \(3 April 2012\) or"):
        read(dates)
    assert stamps(read(dates, date_order="mdy"))[1] == "2012-03-04T00:00:00"


def test_mixed_orders_are_found_before_the_first_batch(tmp_path, small_chunks):
    (tmp_path / "f").write_text(table(*["13/04/2012"] * 40, "04/13/2012"))
    with pytest.raises(FileError, match=r"line 42: .* another order"):
        next(read_batches(tmp_path / "f"))


def test_a_pipe_never_guesses_an_order(monkeypatch, small_chunks):
    piped = table(*["04/04/2012"] * 40, "03/04/2012").encode()
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(piped)))
    with pytest.raises(FileError, match=r"standard input: line 42: .* ambiguous"):
        list(read_batches("-"))


def test_todays_rows_are_accepted(read):
    now = datetime.now(UTC).isoformat()
    assert stamps(read(table(now))) == [now]
