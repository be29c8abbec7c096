"""What a test needs from the machine. It is skipped without it, unless services are required."""

import os
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
DEPLOY = ROOT / "deploy"
INSTALLED = ROOT / ".services"
_PREFIXES = [INSTALLED / name / "bin" for name in ("programs", "s3")]
_PREFIXES.append(INSTALLED / "pyright/node_modules/.bin")


def need(condition, what):
    if condition:
        return
    reason = f"needs {what}; `.ci/run install` installs what these tests use"
    if os.environ.get("DASK_SK_REQUIRE_SERVICES") == "1":
        pytest.fail(reason, pytrace=False)
    pytest.skip(reason)


def program(name):
    places = [*os.get_exec_path(), "/usr/sbin", *map(str, _PREFIXES)]
    path = shutil.which(name, path=os.pathsep.join(places))
    need(path, f"the program {name}")
    return path
