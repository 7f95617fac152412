"""Generated requests, valid and not. They write and erase, so the deployment is their own."""

import subprocess
import sys
from pathlib import Path

from flaneur.batch.generate import generate
from tests.support.commands import PATIENCE
from tests.support.site import Site


def test_schemathesis_finds_no_server_error_and_no_undocumented_reply(flaneur, tmp_path):
    flaneur.start("ingest")
    site = Site(flaneur, query_timeout=0.3)
    site.call("/events", generate(500, users=10, places=50).checkins())
    checks = "not_a_server_error,status_code_conformance,response_schema_conformance"
    # 503 and 504 are the proper replies to a receipt that is never reached.
    (tmp_path / "schemathesis.toml").write_text(
        '[checks]\nnot_a_server_error.expected-statuses = ["2xx", "4xx", "503", "504"]\n'
    )
    options = f"--checks {checks} --seed 1 --max-examples 15 --phases examples,fuzzing"
    done = subprocess.run(
        [
            Path(sys.executable).with_name("schemathesis"),
            "run",
            f"{site.url}openapi.json",
            *options.split(),
        ],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        timeout=PATIENCE,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert "Traceback" not in site.worker.output
