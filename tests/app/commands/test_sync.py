"""Publishing a named catalogue again, on real servers."""

import pandas as pd
from click.testing import CliRunner

from flaneur.cli import cli
from flaneur.commands.options import environment
from flaneur.store.replica import Replica
from tests.support.deployment import deployed
from tests.support.files import feature, geojson


def test_a_sync_retires_only_its_own_places_and_only_when_told_to(settings, tmp_path):
    def publish(source, names, *options):
        (file := tmp_path / "places.geojson").write_text(
            geojson(*(feature({"amenity": "cafe", "name": name}, id=name[0]) for name in names))
        )
        arguments = ["publish", str(file), "--source", source, *options]
        return CliRunner().invoke(cli, arguments, env=environment(settings))

    def listed():
        deployment.settle()
        places = Replica(deployment.store).engine.export_places()
        return "".join(sorted(place["poi_id"] for place in places if not place.get("deleted")))

    with deployed(settings, tmp_path, ["ingest"]) as deployment:
        publish("osm", ["a", "b", "cobalt", "d"])
        deployment.client.update_places(pd.DataFrame({"id": ["d", "e"], "source": ["own", None]}))

        unconfirmed = publish("osm", ["a", "b"], "--retire")
        assert "1 of the 3 places from osm are no longer in the file: cobalt" in unconfirmed.stdout
        assert unconfirmed.exit_code == 1 and "--yes" in unconfirmed.stderr
        assert "2 of the 3" in publish("osm", ["a"], "--retire", "--yes", "--dry-run").stderr
        assert "bad row" in publish("osm", ["a", "b" * 600], "--retire", "--yes").stderr
        assert "no place" in publish("osm", [], "--retire", "--yes").stderr
        assert listed() == "abcde"

        assert "Retired 1 place." in publish("osm", ["a", "b"], "--retire", "--yes").stdout
        assert listed() == "abde"
