import importlib
import sys
import zipfile
from itertools import count
from pathlib import Path

import pytest
from corpora import texts_and_labels

import dask_sk


@pytest.fixture(scope="session")
def ship(tmp_path_factory):
    """A function that packages a model, unpacks its wheel, and imports it."""
    site, names = tmp_path_factory.mktemp("site"), (f"shipped_{at}" for at in count())

    def imported(model):
        made = dask_sk.package(model, name=next(names), output=tmp_path_factory.mktemp("wheel"))
        with zipfile.ZipFile(made["wheel"]) as wheel:
            wheel.extractall(site)
        importlib.invalidate_caches()
        return importlib.import_module(made["name"])

    sys.path.append(str(site))
    yield imported
    sys.path.remove(str(site))


@pytest.fixture(scope="session")
def fitted():
    """A model with the defaults, whose labels are neither plain nor equally common."""
    texts, labels = texts_and_labels(62, 3)
    texts[:2] = ["aaaaaaaa 漢字漢字 😀😀 좋은 영화", "ÉÉ İi ß ﬁ ab ab ab"]
    names = {"neg": "négatif", "pos": "좋음", "mixed": "so\nso"}
    return dask_sk.StringKernelSVC().fit(texts, [names[label] for label in labels])


@pytest.fixture(scope="session")
def saved(fitted, tmp_path_factory):
    fitted.save(folder := tmp_path_factory.mktemp("model"))
    return folder


@pytest.fixture(scope="session")
def package(ship, saved):
    return ship(saved)


@pytest.fixture(scope="session")
def site(package):
    """The folder from which a process can import the packages."""
    return Path(package.__file__).parents[1]
