"""Writing a saved model as a wheel."""

import shutil
import tempfile
from pathlib import Path

from dask_sk.errors import InputError
from dask_sk.jobs.runtime.session import Session
from dask_sk.options.commands import PackageCommand
from dask_sk.options.paths import Place
from dask_sk.reports.destinations import is_inside, is_standard_output
from dask_sk.reports.files import output_file
from dask_sk.results import PackageResult
from dask_sk.storage.faults import storage_errors
from dask_sk.storage.folder import Folder
from dask_sk.storage.models import SavedModel
from dask_sk.storage.temporary import temporary_prefix
from dask_sk.storage.wheels import check_name, write_wheel


def package(session: Session, options: PackageCommand, model: Place) -> PackageResult:
    check_name(options.name)
    saved = SavedModel.held(Folder.at(model))
    _check_needs_only_text(saved)
    output = _output_folder(options.output, saved)
    scratch = tempfile.TemporaryDirectory(prefix=temporary_prefix())
    with scratch, session.progress.stage("package"):
        with storage_errors(Folder(scratch.name), only=OSError):
            wheel, installed = write_wheel(Path(scratch.name), options.name, saved.load())
        place, size = output.child(wheel.name), wheel.stat().st_size
        with wheel.open("rb") as source, output_file(place.url) as file:
            shutil.copyfileobj(source, file)
    return {
        "name": options.name,
        "wheel": str(place),
        "wheel_bytes": size,
        "installed_bytes": installed,
    }


def _check_needs_only_text(saved: SavedModel) -> None:
    if encoder := saved.header.encoder:
        raise InputError(
            f"{saved.folder} needs the encoder {encoder.name}, which NumPy alone cannot run. "
            "Train it without --embed, or use it with load_model."
        )
    if saved.header.dimensions:
        raise InputError(
            f"{saved.folder} needs vectors of your own, and a packaged model takes only texts. "
            "Fit it without vectors=, or use it with load_model."
        )


def _output_folder(output: Place, saved: SavedModel) -> Folder:
    if is_standard_output(output):
        raise InputError("A wheel must keep its file's name. Give --output a folder.")
    if is_inside(folder := Folder.at(output), saved.folder):
        raise InputError(f"--output is inside {saved.folder}, which is the model. Give another.")
    folder.check_writable(deletes=False)
    return folder
