"""Programs that a few tests drive, and that `.ci/run` installs."""

import os
import shutil
import warnings

import pytest


def program(*names):
    """The first of these that is on PATH. With none, CI fails, and elsewhere it skips loudly."""
    path = next(filter(None, map(shutil.which, names)), None)
    if path is None:
        message = f"NOT TESTED: this needs {' or '.join(names)} on PATH"
        if os.environ.get("CI"):
            pytest.fail(message)
        warnings.warn(message, stacklevel=2)
        pytest.skip(message)
    return path
