"""What a command writes harms no input, no file's rights and no terminal."""

import os
import pty
import shutil
import subprocess
import sys
import zipfile

import pytest
from corpora import make_reviews, write_csv
from hypothesis import given
from hypothesis import strategies as st

import dask_sk
from dask_sk.errors import without_secrets

DASK_SK = [sys.executable, "-m", "dask_sk"]


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("model")
    dask_sk.train(write_csv(folder / "in.csv", make_reviews(40)), model=folder / "model")
    return folder / "model"


@pytest.fixture
def data(tmp_path, monkeypatch):
    """One input, and other ways to reach it."""
    monkeypatch.chdir(tmp_path)
    for name in ("data", "links"):
        os.mkdir(name)
    file = write_csv(tmp_path / "data/a.csv", make_reviews(40))
    (tmp_path / "links/b.csv").symlink_to(file)
    return file


@pytest.mark.slow
@pytest.mark.parametrize("command", ["predict", "explain", "similar", "suggest"])
@pytest.mark.parametrize(
    "given",
    ["data/*.csv", "**/a.csv", "file://{}", "data", "links", "links/*", "simplecache::file://{}"],
)
def test_no_name_of_an_input_lets_it_be_replaced(cli, model, data, command, given):
    before, first = data.read_bytes(), "--deduplicate" if command == "similar" else model
    for output in ("data/a.csv", f"file://{data}", "links/b.csv"):
        ran = cli(command, first, given.format(data), "--output", output)
        assert (ran.status, "which is an input" in ran.err) == (2, True), ran.err
    assert data.read_bytes() == before


@pytest.mark.slow
def test_nor_can_standard_input_or_an_archive_be(model, data, cli):
    with data.open() as stream:
        command = [*DASK_SK, "predict", model, "-", "--output", data]
        assert subprocess.run(command, stdin=stream, capture_output=True).returncode == 2
    with zipfile.ZipFile("all.zip", "w") as archive:
        archive.write(data, "a.csv")
    assert cli("explain", model, "zip://a.csv::all.zip", "--output", "all.zip").status == 2


def test_nor_a_model_a_store_or_an_input_beside_a_report(cli, model, data):
    assert cli("kernel", data, "--store", "store").status == 0
    store, taken = f"file://{os.path.abspath('store')}", shutil.copy(data, "data/results.csv")
    for command in (
        ["predict", f"file://{model}", data, "--output", model / "model.json"],
        ["export", store, "--format", "npy", "--output", "store/manifest.json"],
        ["subsume", taken, "--no-patterns", "--study", "--output", "data"],
        ["study", "data/r*.csv", "--output", "data"],
    ):
        ran = cli(*command)
        assert (ran.status, "which is an input" in ran.err) == (2, True), ran.err


@pytest.mark.slow
@pytest.mark.parametrize("mode", [0o600, 0o664])
def test_what_is_replaced_keeps_its_rights(model, data, tmp_path, mode):
    (output := tmp_path / "out.csv").touch()
    copy = shutil.copytree(model, tmp_path / "model")
    for file in (output, copy / "model.json"):
        file.chmod(mode)
    dask_sk.predict(model, data, output=output)
    dask_sk.train(data, model=copy, alpha=1)
    files = [output, *(each for each in copy.rglob("*") if each.is_file())]
    assert {file.stat().st_mode & 0o777 for file in files} == {mode}


@pytest.mark.slow
def test_a_terminal_gets_no_escape_code_and_a_file_gets_the_text(model, tmp_path):
    file = write_csv(tmp_path / "in.csv", [("superb", "\x1b]0;title\x07")], ("text", "id"))
    ours, theirs = pty.openpty()
    command = [*DASK_SK, "predict", model, file, "--id-column", "id"]
    subprocess.run(command, stdout=theirs, stderr=subprocess.DEVNULL, check=True)
    os.close(theirs)
    with open(ours, "rb", buffering=0) as terminal:
        assert "\ufffd]0;title\ufffd,pos" in terminal.read(4096).decode()
    dask_sk.predict(model, file, id_column="id", output=tmp_path / "out.csv")
    assert "\x1b]0;title\x07,pos" in (tmp_path / "out.csv").read_text()


@pytest.mark.slow
def test_a_reader_that_stops_ends_a_command_quietly(model, data):
    reader, writer = os.pipe()
    os.close(reader)
    command = [*DASK_SK, "explain", model, data]
    done = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE, text=True)
    os.close(writer)
    assert (done.returncode, "Error" in done.stderr) == (141, False), done.stderr


@pytest.mark.slow
def test_a_write_that_is_cut_short_is_not_taken_for_whole(tmp_path):
    file = write_csv(tmp_path / "copies.csv", [("the same text",)] * 600)
    how = {"stdout": subprocess.PIPE, "env": {**os.environ, "PYTHONUNBUFFERED": "1"}}
    with subprocess.Popen([*DASK_SK, "similar", file], **how) as process:
        process.stdout.read(1000)
        process.stdout.close()
    assert process.returncode == 141


@pytest.mark.slow
@pytest.mark.parametrize(("more", "status"), [([], 2), (["--output", "out.csv"], 0)])
def test_a_closed_standard_output_matters_only_for_a_result(model, data, more, status):
    command = ["bash", "-c", 'exec "$@" >&- <&-', "-", *DASK_SK, "predict", model, data, *more]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, "Traceback" in done.stderr) == (status, False), done.stderr
    assert os.path.exists("out.csv") == (status == 0)


@pytest.mark.slow
@pytest.mark.parametrize("flag", ["--limit", "--sample", "--max-features"])
def test_a_huge_number_means_all(cli, data, flag):
    assert cli("train", data, "--model", "model", flag, 10**20, "--json").json["documents"] == 40


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::dask_sk.CorpusWarning")
@pytest.mark.parametrize("learner", ["kda", "ridge", "svm"])
def test_a_model_that_has_learnt_nothing_is_not_made_in_silence(cli, data, learner):
    def warnings(alpha):
        words = ["--model", "model", "--learner", learner, "--alpha", alpha, "--json"]
        return " ".join(cli("train", data, *words).json["warnings"])

    assert warnings(100) == ""
    said = warnings("1e300")
    scores = dask_sk.load_model("model").decision_function(["superb gem", "awful waste"])
    assert ("Lower --alpha" in said) == (scores[0] == scores[1])


@given(
    secret=st.text("abc123%+=-_~@:&", min_size=1), form=st.sampled_from([" {}.", "'{}'", "({}),"])
)
def test_only_the_secrets_leave_a_message(secret, form):
    plain = f"See s3://b/part-?.csv, me@host or{form.format('https://host/a.csv')} Why?a=b"
    signed = f"https://me:{secret}@host/a.csv?key={secret}x"
    assert without_secrets(plain.replace("https://host/a.csv", signed)) == plain
