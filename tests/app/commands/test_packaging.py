"""What is shipped: the wheel, the compose file and the example alerts."""

import re
import shutil
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

import pytest
import yaml

from flaneur.commands.options import variable
from flaneur.store.settings import Settings
from flaneur.streams.worker.metrics import Metrics

ROOT = Path(__file__).parents[3]


def test_the_wheel_holds_every_source_and_data_file(tmp_path):
    layers = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"][
        "package-dir"
    ]
    expected = set()
    for package, name in layers.items():
        copy = tmp_path / name
        shutil.copytree(ROOT / name, copy, ignore=shutil.ignore_patterns("__pycache__", ".*"))
        files = (file.relative_to(copy) for file in copy.rglob("*") if file.is_file())
        expected |= {f"{package.replace('.', '/')}/{file}" for file in files}
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, tmp_path)

    build = "from setuptools.build_meta import build_wheel; build_wheel('dist')"
    subprocess.run([sys.executable, "-c", build], cwd=tmp_path, check=True)
    [wheel] = (tmp_path / "dist").iterdir()
    with zipfile.ZipFile(wheel) as archive:
        assert {name for name in archive.namelist() if ".dist-info/" not in name} == expected


def test_compose_publishes_on_loopback_and_sets_real_settings():
    services = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]
    for service in services.values():
        assert all(port.startswith("127.0.0.1:") for port in service.get("ports", []))
        assert "healthcheck" in service or "restart" not in service
    assert set(services["serve"]["environment"]) <= set(map(variable, Settings.model_fields))


@pytest.mark.parametrize("file", ["alerts.yml", "grafana.json"])
def test_the_alerts_and_the_dashboard_use_metrics_that_exist(file):
    suffixes = {"counter": "_total", "histogram": "_bucket"}
    exported = {m.name + suffixes.get(m.type, "") for m in Metrics().registry.collect()}
    used = set(re.findall(r"flaneur_\w+", (ROOT / "deploy" / file).read_text()))
    assert used and used <= exported
