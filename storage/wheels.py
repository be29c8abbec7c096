"""A model as a wheel, with a copy of the inference package to apply it."""

import hashlib
import io
import keyword
import re
import sys
from collections.abc import Iterator
from dataclasses import replace
from importlib import metadata, resources
from pathlib import Path

import numpy as np
from wheel.wheelfile import WheelFile

import dask_sk
from dask_sk import inference
from dask_sk.errors import InputError
from dask_sk.inference import Model
from dask_sk.inference.files import HEADER
from dask_sk.inference.mapped import quick_checksum
from dask_sk.inference.sealed import seal
from dask_sk.messages import quoted
from dask_sk.storage.models import header_document, source_time

# What is both a module's name and a distribution's.
_NAME = re.compile(r"[A-Za-z]([A-Za-z0-9_]{0,98}[A-Za-z0-9])?")
# The list of the standard library leaves out what Python runs or tests with, and later additions.
_TAKEN = {
    *map(str.lower, sys.stdlib_module_names),
    *("sitecustomize", "usercustomize", "test", "annotationlib", "compression", "profiling"),
    *("numpy", "dask_sk", "pip", "setuptools", "wheel"),
}
_TAG = "py3-none-any"
_INIT = '''\
"""A text model that dask-sk trained. It needs only NumPy."""

from pathlib import Path

from .inference.errors import DamagedError as DamagedError
from .inference.errors import InputError as InputError
from .inference.fasttext import FastText
from .inference.mapped import read_mapped
from .inference.predictor import Predictor

FOLDER = Path(__file__).with_name("model")


def load(verify: bool = True) -> Predictor:
    """The model. To ``verify`` its weights is to read them all once, and notice damage."""
    return Predictor(read_mapped(FOLDER, verify))


def load_fasttext(verify: bool = True) -> FastText:
    """The model, with the ``labels`` and the ``predict`` of a fastText classifier."""
    return FastText(read_mapped(FOLDER, verify))
'''
_MAIN = """\
from . import FOLDER
from .inference.line_filter import main

raise SystemExit(main(__package__, FOLDER))
"""
_METADATA = """\
Metadata-Version: 2.4
Name: {name}
Version: {version}
Summary: A text model that dask-sk trained
License-File: LICENSE
Requires-Python: >=3.11
Requires-Dist: numpy>=2.0

Use it by `import {name}; {name}.load().predict(texts)`, or by `python -m {name}`.

LICENSE covers the code, which is dask-sk's. The weights belong to whoever trained them.
"""
_WHEEL = f"""\
Wheel-Version: 1.0
Generator: dask-sk {dask_sk.__version__}
Root-Is-Purelib: true
Tag: {_TAG}
"""


def check_name(name: str) -> None:
    """Refuse a name that could not be imported, or would take another package's place."""
    if not _NAME.fullmatch(name):
        raise InputError(
            f"--name is {quoted(name)}. Give up to 100 ASCII letters, digits and underscores, "
            "with a letter first and no underscore last, such as review_model."
        )
    if keyword.iskeyword(name) or _distribution(name) in _TAKEN:
        raise InputError(
            f"--name is {name!r}, which Python or a package that the model needs already uses. "
            f"Give another, such as {name}_model."
        )


def _distribution(name: str) -> str:
    """The name as installers compare it."""
    return re.sub("_+", "_", name).lower()


def write_wheel(folder: Path, name: str, model: Model) -> tuple[Path, int]:
    """Write a wheel into a local folder. Give its path, and its size once installed."""
    files = {f"{name}/{key}": data for key, data in [*_code(), *_model_files(model)]}
    version = _version(files)
    stem = f"{_distribution(name)}-{version}"
    files[f"{stem}.dist-info/licenses/LICENSE"] = _licence().encode()
    files[f"{stem}.dist-info/METADATA"] = _METADATA.format(name=name, version=version).encode()
    files[f"{stem}.dist-info/WHEEL"] = _WHEEL.encode()
    with WheelFile(path := folder / f"{stem}-{_TAG}.whl", "w") as wheel:
        for key, data in files.items():
            wheel.writestr(key, data)
    return path, sum(map(len, files.values()))


def _code() -> Iterator[tuple[str, bytes]]:
    yield from [("__init__.py", _INIT.encode()), ("__main__.py", _MAIN.encode()), ("py.typed", b"")]
    for file in sorted(resources.files(inference).iterdir(), key=str):
        if file.name.endswith(".py"):
            yield f"inference/{file.name}", file.read_bytes()


def _model_files(model: Model) -> Iterator[tuple[str, bytes]]:
    checksums = {}
    for name, array in model.arrays().items():
        np.save(file := io.BytesIO(), array, allow_pickle=False)
        file.seek(0)
        checksums[name] = quick_checksum(file)
        yield f"model/{name}.npy", file.getvalue()
    # Phrases quote the training texts, and the other facts name their columns and places.
    sizes = {"documents": model.header.training["documents"]}
    header = replace(model.header, phrases=[], training=sizes)
    yield f"model/{HEADER}", seal(header_document(header) | {"arrays": checksums})


def _version(files: dict[str, bytes]) -> str:
    """The day and the time, so that an upgrade finds the newest, and a digest of the files.

    pip keeps what is installed if the version is the same, and the time alone may be.
    """
    digest = hashlib.sha256(b"".join(hashlib.sha256(data).digest() for data in files.values()))
    day, time = f"{source_time():%Y%m%d %H%M%S}".split()
    return f"{day}.{int(time)}.{int.from_bytes(digest.digest()[:4])}"


def _licence() -> str:
    # A checkout's egg-info may come before the installed metadata, and has no licence.
    installed = metadata.distributions(name="dask-sk")
    return next(filter(None, (each.read_text("licenses/LICENSE") for each in installed)))
