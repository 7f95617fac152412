"""Once an engine is prepared, no work waits for a kernel to be loaded or compiled."""

import subprocess
import sys

from numba.core.dispatcher import Dispatcher

from flaneur import Recommender
from flaneur.models.measuring import hit_rate
from tests.models.engine.support import at, in_batches, shown, untidy_world, visit


def test_a_prepared_engine_has_every_kernel_it_will_use(pytestconfig):
    # Only a new process has no kernels loaded.
    command = [sys.executable, "-m", "tests.models.engine.test_preparing"]
    done = subprocess.run(command, cwd=pytestconfig.rootpath, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, ""), done.stderr


def _kernels():
    return {
        (kernel.py_func.__module__, kernel.__name__, signature)
        for name, module in list(sys.modules.items())
        if name.startswith("flaneur.models")
        for kernel in vars(module).values()
        if isinstance(kernel, Dispatcher)
        for signature in kernel.signatures
    }


def _use_everything(recommender):
    checkins, edits = untidy_world(seed=0)
    in_batches(recommender, checkins[:5], 1)
    recommender.learn(checkins)
    recommender.update_places(edits)
    recommender.learn([visit("a", "suburb", city="Paris", lat=49.43, lon=2.08)])
    recommender.forget("u0")
    for each in (recommender, recommender.copy()):
        for model in ("blend", "mgm", "popular", "bpr", "bprlr1"):
            shown(each, user_id="u1", model=model, city="Paris", categories=["Bar"])
        shown(each, radius_km=3, include_visited=True, exclude_poi_ids=["p1"], beta=1, **at())
        each.inspect_user("u1")
        each.inspect_city("Paris")


if __name__ == "__main__":
    prepared = Recommender()
    prepared.engine.prepare_to_serve()
    hit_rate.load_kernels()
    before = _kernels()
    _use_everything(prepared)
    for late in _kernels() - before:
        print(*late[:2])
