import csv
import stat

import pytest

from flaneur.batch.export import export
from flaneur.batch.generate import generate
from flaneur.store.replica import Replica
from tests.support.deployment import deployed

WORLD = generate(3000, users=1200, places=300)
HERE = {"lat": 48.8531234, "lon": 2.3491234, "timestamp": 1_749_000_000}
AWKWARD = [
    {"user_id": "=1+1", "poi_id": "@SUM(A1)", "name": '-2,"3"\n4', "category": "+Bar", **HERE},
    {"user_id": "007", "poi_id": " padded ", "category": ["Café", "Bar, wine"], **HERE},
    {"user_id": "'quoted", "poi_id": "nowhere yet", "timestamp": 1_749_000_001},
    *({"user_id": "regular", "poi_id": "p1", "timestamp": 1_748_000_000 + n} for n in range(600)),
]
CATALOGUE = [
    {"poi_id": "p1", "name": "=cmd", "closed": True},
    {"poi_id": "unvisited", "lat": 48.86, "lon": 2.35, "category": "Museum", "private": False},
]
LEAVER = {"user_id": "leaver", "poi_id": "p2", **HERE}


@pytest.fixture(scope="module")
def source(new_settings, tmp_path_factory):
    with deployed(new_settings(), tmp_path_factory.mktemp("source"), ["ingest"]) as deployment:
        deployment.client.update_places(CATALOGUE)
        deployment.feed([*WORLD.checkins(), *AWKWARD, LEAVER])
        deployment.client.forget("leaver")
        deployment.settle()
        yield deployment


def contents(deployment):
    replica = Replica(deployment.store)
    engine, users = replica.engine, {}
    for page in replica.scan():
        users |= zip(page.user_ids, map(engine.describe_user, page.records), strict=True)
    catalogue = {place["poi_id"]: place for place in engine.export_places()}
    return users, catalogue, engine.describe_city("Paris")


def rows(file):
    with file.open(newline="", encoding="utf-8") as text:
        return list(csv.DictReader(text))


def test_an_export_is_private_safe_in_a_spreadsheet_and_restores_everything(
    source, settings, tmp_path
):
    folder = tmp_path / "backup"
    source.flaneur.run("export", folder)
    assert not any(
        stat.S_IMODE(path.stat().st_mode) & 0o077 for path in [folder, *folder.iterdir()]
    )
    cells = [cell for file in folder.glob("*.csv") for row in rows(file) for cell in row.values()]
    assert not [cell for cell in cells if cell.startswith(tuple("=+-@"))]
    assert not any("leaver" in file.read_text() for file in folder.iterdir())

    with deployed(settings, tmp_path, ["ingest"]) as restored:
        restored.flaneur.run("publish", folder)
        assert restored.counts() == source.counts()
        assert contents(restored) == contents(source)
        restored.feed([LEAVER])
        assert not restored.store.has_user("leaver")


def test_traffic_during_an_export_doubles_nobody_and_an_erasure_still_holds(source, tmp_path):
    first_page = Replica(source.store).page(0)
    assert first_page.cursor, "the export needs several pages"
    erased, waves = first_page.user_ids[0], []

    def traffic(_users):
        if not waves:
            source.client.forget(erased)
        waves.append(
            [{**HERE, "user_id": f"new {len(waves)} {n}", "poi_id": "new"} for n in range(99)]
        )
        source.feed(waves[-1])

    export(source.store, tmp_path / "backup", traffic)
    written = [
        (r["user_id"], r["poi_id"], r["timestamp"]) for r in rows(tmp_path / "backup/checkins.csv")
    ]
    assert len(set(written)) == len(written)
    older = source.settle()["checkins"] - sum(map(len, waves))
    assert sum(place != "new" for _, place, _ in written) == older
    assert erased not in {user for user, _, _ in written}


def test_an_export_overwrites_nothing_and_a_misspelt_namespace_is_no_backup(source, tmp_path):
    (tmp_path / "precious").touch()
    assert "not empty" in source.flaneur.run("export", tmp_path, check=False).stderr
    refusal = 1, "Error: Redis holds no namespace called misspelt\n"
    for command in (["inspect", "user", "u"], ["export", tmp_path / "new"], ["retrain"]):
        done = source.flaneur.run(*command, check=False, namespace="misspelt")
        assert (done.returncode, done.stderr) == refusal
    garbled = source.flaneur.run("inspect", "user", "\udcff", check=False)
    assert garbled.stderr == "Error: an argument is not UTF-8 text\n"
