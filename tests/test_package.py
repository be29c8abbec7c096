import ast
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

import dask_sk

ROOT = Path(__file__).parents[1]


def imported(file):
    for node in ast.walk(ast.parse(file.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield node.module


def sources():
    """Each source file, by its place in the installed package."""
    for folder, prefix in (("dask_sk", ""), ("jobs", "dask_sk/"), ("storage", "dask_sk/")):
        for file in (ROOT / folder).rglob("*"):
            if file.suffix in (".py", ".html", ".typed"):
                yield prefix + file.relative_to(ROOT).as_posix(), file


def test_the_wheel_holds_every_module_under_one_name(tmp_path):
    for name in ("dask_sk", "jobs", "storage"):
        shutil.copytree(ROOT / name, tmp_path / name, True, shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, tmp_path)
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation"]
    subprocess.run(build, cwd=tmp_path, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("dist/*.whl"))) as wheel:
        names = {name for name in wheel.namelist() if ".dist-info/" not in name}
    assert names == set(dict(sources()))


@pytest.mark.parametrize(
    ("library", "users"),
    [
        ("zarr", ("storage",)),
        ("dask", ("jobs",)),
        ("distributed", ("jobs",)),
        ("dask_sk.jobs", ("jobs", "api", "cli", "estimators.py", "vectorizer.py")),
        ("dask_sk.api", ("api", "cli", "estimators.py", "__init__.py")),
        ("pickle", ()),
    ],
)
def test_imports_run_one_way(library, users):
    for name, file in sources():
        if file.suffix == ".py" and name.split("/")[1] not in users:
            assert not any(f"{each}.".startswith(f"{library}.") for each in imported(file)), name


def test_every_export_exists_and_is_documented():
    assert all(getattr(dask_sk, name).__doc__ for name in dask_sk.__all__)
