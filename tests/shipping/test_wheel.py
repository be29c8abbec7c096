"""What `dask-sk package` writes, and what it refuses."""

import base64
import csv
import hashlib
import json
import subprocess
import sys
import venv
import zipfile
from email import message_from_bytes
from importlib import metadata
from pathlib import Path

import fsspec
import numpy as np
import pytest
from corpora import FILLER, WORDS, make_reviews, texts_and_labels, write_csv
from packaging.metadata import Metadata
from packaging.utils import parse_wheel_filename

import dask_sk
from dask_sk import inference

ROOT = Path(__file__).parents[2]
FIXTURES = ROOT / "tests/fixtures"
pytestmark = pytest.mark.filterwarnings("ignore::dask_sk.CorpusWarning")


def wheel_of(model, output, name="reviews"):
    return Path(dask_sk.package(model, name=name, output=output)["wheel"])


def contents(wheel):
    with zipfile.ZipFile(wheel) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def version_of(wheel):
    return parse_wheel_filename(wheel.name)[1]


def test_it_is_a_valid_wheel_of_our_own_code(cli, saved, tmp_path):
    result = cli(
        "package", saved, "--name", "My__Model", "--output", tmp_path / "a/b", "--json"
    ).json
    (wheel,) = (tmp_path / "a/b").iterdir()
    files, info = contents(wheel), f"my_model-{version_of(wheel)}.dist-info"
    assert (result["wheel"], result["wheel_bytes"]) == (str(wheel), wheel.stat().st_size)
    record = csv.reader(files.pop(f"{info}/RECORD").decode().splitlines())
    assert result["installed_bytes"] == sum(map(len, files.values()))
    for name, digest, size in list(record)[:-1]:
        expected = base64.urlsafe_b64encode(hashlib.sha256(data := files.pop(name)).digest())
        assert (digest, size) == (f"sha256={expected.decode().rstrip('=')}", str(len(data)))
    assert not files
    files = contents(wheel)
    facts = Metadata.from_email(files[f"{info}/METADATA"])
    assert (facts.version, [each.name for each in facts.requires_dist]) == (
        version_of(wheel),
        ["numpy"],
    )
    assert message_from_bytes(files[f"{info}/WHEEL"])["Tag"] == "py3-none-any"
    assert files[f"{info}/licenses/LICENSE"] == (ROOT / "LICENSE").read_bytes()
    for source in Path(inference.__file__).parent.glob("*.py"):
        assert files[f"My__Model/inference/{source.name}"] == source.read_bytes()


def test_it_is_reproducible_and_its_version_follows_the_model_and_the_time(
    saved, tmp_path, monkeypatch
):
    first = wheel_of(saved, tmp_path)
    remote = dask_sk.package(saved, name="reviews", output=f"memory://{tmp_path.name}")
    assert fsspec.filesystem("memory").cat(remote["wheel"]) == first.read_bytes()
    other = FIXTURES / "format-3/model"
    assert version_of(wheel_of(other, tmp_path)) != version_of(first)
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "1700000001")
    assert version_of(wheel_of(other, tmp_path)) > version_of(first)


def test_it_holds_no_training_text_column_or_path(tmp_path):
    corpus = write_csv(
        tmp_path / "secret.csv", make_reviews(60), ("secret_a", "secret_b", "secret_c")
    )
    columns = {"text_column": "secret_a", "label_column": "secret_b"}
    dask_sk.train(corpus, model=tmp_path / "secret_model", **columns)
    words = ["secret", tmp_path.name, *" ".join([*WORDS.values(), FILLER]).split()]

    def found(data):
        return [word for word in words if len(word) > 5 and word.encode() in data]

    assert len(found((tmp_path / "secret_model/model.json").read_bytes())) > 5
    files = contents(wheel_of(tmp_path / "secret_model", tmp_path))
    assert not found(
        b"".join(
            data
            for name, data in files.items()
            if "/inference/" not in name and "LICENSE" not in name
        )
    )


@pytest.mark.parametrize(
    "name",
    [
        *("", "my-model", "a.b", "../a", "1st", "_a", "a_", "modèle", "a\n", "a" * 101),
        *("class", "None", "json", "JSON", "test", "numpy", "NumPy", "dask_sk", "dask__sk"),
    ],
)
def test_a_bad_name_is_refused(saved, tmp_path, name):
    with pytest.raises(dask_sk.InputError, match="name"):
        wheel_of(saved, tmp_path, name)
    assert not list(tmp_path.iterdir())


def test_a_model_that_needs_more_than_text_is_refused(tmp_path):
    encoded = FIXTURES / "encoded/format-5"
    name = json.loads((encoded / "model.json").read_text())["encoder"]["name"]
    with pytest.raises(dask_sk.InputError, match=f"the encoder {name}, .* without --embed"):
        wheel_of(encoded, tmp_path)
    with pytest.raises(dask_sk.InputError, match="vectors of your own"):
        wheel_of(FIXTURES / "format-2/fused", tmp_path)


def test_a_bad_output_is_refused(saved, reviews):
    for output, message in [("-", "a folder"), (saved, "inside"), (reviews, "not a folder")]:
        with pytest.raises(dask_sk.InputError, match=message):
            wheel_of(saved, output)


@pytest.mark.slow
def test_pip_installs_and_replaces_it_beside_numpy_alone(saved, fitted, tmp_path):
    venv.create(tmp_path / "env", symlinks=True)
    python, (site,) = tmp_path / "env/bin/python", tmp_path.glob("env/lib/*/site-packages")
    numpy = metadata.distribution("numpy")
    for name in {file.parts[0] for file in numpy.files} - {".."}:
        (site / name).symlink_to(numpy.locate_file(name))
    pip = [
        sys.executable,
        "-I",
        "-m",
        "pip",
        "--isolated",
        "--python",
        python,
        "install",
        "--no-index",
    ]
    for model in (FIXTURES / "format-3/model", saved):
        subprocess.run([*pip, wheel_of(model, tmp_path)], check=True, capture_output=True)
    installed = metadata.distributions(path=[str(site)])
    assert sorted(each.name for each in installed) == ["numpy", "reviews"]
    code = "import reviews, sys; print(reviews.load().predict_proba(sys.argv[1:]).tolist())"
    texts, _ = texts_and_labels(5, 3, seed=1)
    odds = json.loads(subprocess.check_output([python, "-I", "-c", code, *texts]))
    np.testing.assert_allclose(odds, fitted.predict_proba(texts), atol=1e-5)
