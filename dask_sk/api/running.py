"""Running a command, once its inputs, preset and store have settled the options not given."""

from dataclasses import replace
from typing import Any

from dask_sk.errors import InputError
from dask_sk.jobs.runtime.session import Session
from dask_sk.options.commands import SessionOptions, StoringOptions
from dask_sk.options.groups import KernelOptions
from dask_sk.options.paths import paths_of
from dask_sk.options.presets import Made, with_kernel_of
from dask_sk.options.registry import COMMANDS, READERS
from dask_sk.readers.locations import spooled_if_stream
from dask_sk.readers.survey import formats_of
from dask_sk.storage.store import Store


def run_command(name: str, session: Session, options: SessionOptions, *arguments: Any) -> Any:
    if isinstance(options, StoringOptions):
        store = _how_made(session.named_store)
        if options.leaves_kernel_open:
            if not options.needs_labels:
                # Only its content tells a stream's format, and only a file's name labels FASTA.
                arguments = tuple(map(spooled_if_stream, paths_of(arguments)))
            options = _for_formats(session, options, paths_of(arguments), store)
        given, options = options, options.settled(store)
        if options != given.settled(None):
            session.progress.say(
                f"{session.store} keeps the settings that it was made with. For the usual ones, "
                "use a new store."
            )
    return COMMANDS[name](session, options, *arguments)


def _for_formats(
    session: Session, options: StoringOptions, inputs: list, store: Made | None
) -> StoringOptions:
    """The options with any kernel that the inputs' format calls for, or the store's like it."""
    formats = sorted(formats_of(inputs, options.reading))
    name = next((each for each in formats if READERS[each].kernel), None)
    if not name or (store and store.preparation != _usual(name).preparation):
        return options
    reason = f"{name.upper()} input chooses --kernel {READERS[name].kernel}"
    remedy = "For text or proteins, give --kernel presence."
    try:
        if store and store.kernels:
            return replace(options, kernel=with_kernel_of(options.kernel, store.kernels[0]))
        kernel = replace(options.kernel, kernels=_usual(name).kernels)
    except InputError as error:
        raise InputError(f"{reason}, and {error} {remedy}") from error
    session.progress.say(f"{reason}. {remedy}")
    return replace(options, kernel=kernel)


def _usual(input_format: str) -> KernelOptions:
    return KernelOptions(kernels=(READERS[input_format].kernel,))


def _how_made(store: Store | None) -> Made | None:
    # It knows every form, and so loads numba, which a command with no store may not need.
    from dask_sk.storage.manifest import MANIFEST, read_manifest

    if not store or MANIFEST not in store.folder.names():
        return None
    manifest = read_manifest(store)
    return Made(manifest.preset, manifest.preparation, [each.features for each in manifest.kernels])
