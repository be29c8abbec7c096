"""A library is loaded only when it is needed, so that a few texts get a quick answer."""

import subprocess
import sys

import pytest
from corpora import make_reviews, write_csv

import dask_sk

NEVER = {"aiohttp", "bokeh", "dask", "distributed", "matplotlib", "numba", "openpyxl", "zarr"}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    made = tmp_path_factory.mktemp("start")
    dask_sk.train(write_csv(made / "reviews.csv", make_reviews(60)), model=made / "model")
    return made


def loaded_by(code, folder):
    """The packages that a new process has imported once it has run this code."""
    code += "\nimport sys; print(*{name.partition('.')[0] for name in sys.modules})"
    output = subprocess.check_output([sys.executable, "-c", code], cwd=folder, text=True)
    return set(output.splitlines()[-1].split())


def test_a_loaded_model_answers_with_scikit_learn_alone(folder):
    code = "import dask_sk; dask_sk.load_model('model').predict(['a superb film', 'dull'])"
    assert loaded_by(code, folder) & {*NEVER, "sklearn"} == {"sklearn"}


@pytest.mark.parametrize("given", ["-", "reviews.csv"])
def test_the_predict_command_answers_a_few_texts_with_numpy_alone(folder, given):
    code = "import io, sys; sys.stdin = io.TextIOWrapper(io.BytesIO(b'a superb film\\n'))\n"
    code += "from dask_sk.cli.app import app\n"
    code += f"assert not app(['predict', 'model', '{given}'], standalone_mode=False)"
    assert loaded_by(code, folder).isdisjoint({*NEVER, "pandas", "pyarrow", "scipy", "sklearn"})


@pytest.mark.slow
def test_a_stream_of_single_texts_comes_to_use_the_compiled_loops(folder):
    code = "import dask_sk; model = dask_sk.load_model('model')\n"
    code += "for _ in range(150): model.predict(['a superb film ' * 500])"
    assert loaded_by(code, folder) & NEVER == {"numba"}


@pytest.mark.slow
def test_local_workers_do_without_bokeh(folder):
    code = "import sys; sys.modules['bokeh'] = None; from dask_sk.__main__ import main; main()"
    train = ["train", "reviews.csv", "--model", "another", "--workers", "1"]
    done = subprocess.run([sys.executable, "-c", code, *train], cwd=folder, capture_output=True)
    said = [line for line in done.stderr.decode().splitlines() if "board" in line or "okeh" in line]
    assert done.returncode == 0
    assert [line.partition("/status ")[2] for line in said] == ["(needs dask-sk's dashboard extra)"]
