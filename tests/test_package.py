import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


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


@pytest.mark.slow
def test_the_main_path_loads_neither_subsumption_nor_the_modules_of_old_pickles(reviews):
    code = """
import sys, dask_sk, dask_sk.cli.app
dask_sk.train("reviews.csv", model="model")
dask_sk.load_model("model").predict(["superb"])
print(*(name for name, each in sys.modules.items() if name.startswith("dask_sk") and (
    "subsumption" in name or not getattr(each, "__file__", None))))
"""
    output = subprocess.check_output([sys.executable, "-c", code], cwd=reviews.parent, text=True)
    assert output.split() == []
