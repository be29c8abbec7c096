import ast
import re
import shutil
import subprocess
import sys
import zipfile
from collections import Counter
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
            if file.suffix in (".py", ".pyi", ".html", ".typed"):
                yield prefix + file.relative_to(ROOT).as_posix(), file


@pytest.mark.slow
def test_the_wheel_holds_every_module_under_one_name(tmp_path):
    for name in ("dask_sk", "jobs", "storage"):
        shutil.copytree(ROOT / name, tmp_path / name, True, shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, tmp_path)
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation"]
    subprocess.run(build, cwd=tmp_path, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("dist/*.whl"))) as wheel:
        names = {name for name in wheel.namelist() if ".dist-info/" not in name}
    assert names == set(dict(sources()))


@pytest.mark.slow
def test_compiled_code_follows_an_upgrade_of_a_helper_in_another_file(tmp_path):
    unwanted = shutil.ignore_patterns("__pycache__")
    shutil.copytree(ROOT / "dask_sk", tmp_path / "dask_sk", ignore=unwanted)
    head, folder = "from dask_sk.compute.jit import compiled\n", tmp_path / "dask_sk/learn"
    body = "from dask_sk.learn.helper import helper\n@compiled\ndef loop(): return helper()"
    (folder / "loop.py").write_text(head + body)
    code = "from dask_sk.learn.loop import loop; print(loop(), len(loop.stats.cache_hits))"
    for value, is_cached in [(1, 0), (1, 1), (22, 0)]:
        if not is_cached:
            (folder / "helper.py").write_text(f"{head}@compiled\ndef helper(): return {value}")
        output = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True)
        assert output.split() == [str(value), str(is_cached)]


def test_no_source_imports_pickle():
    for name, file in sources():
        assert file.suffix != ".py" or not any("pickle" in each for each in imported(file)), name


def test_a_class_name_means_one_thing():
    trees = (ast.parse(file.read_text("utf-8")) for _, file in sources() if file.suffix == ".py")
    nodes = (node for tree in trees for node in ast.walk(tree) if isinstance(node, ast.ClassDef))
    assert [name for name, n in Counter(node.name for node in nodes).items() if n > 1] == []


def test_only_the_forms_ask_which_form_a_job_has():
    names = {"tiles", "implicit", "dense"}
    for name, file in sources():
        if file.suffix == ".py" and "/jobs/forms/" not in name:
            for node in ast.walk(ast.parse(file.read_text("utf-8"))):
                is_test = isinstance(node, ast.Compare)
                assert not (is_test and names & set(re.findall(r"\w+", ast.unparse(node)))), name


def test_every_export_exists_and_is_documented():
    assert all(getattr(dask_sk, name).__doc__ for name in dask_sk.__all__)
