"""Running a command, once its preset and its store have settled the options that were not given."""

from typing import Any

from dask_sk.jobs.runtime.session import Session
from dask_sk.options.commands import SessionOptions, StoringOptions
from dask_sk.options.presets import Made
from dask_sk.options.registry import COMMANDS
from dask_sk.storage.store import Store


def run_command(name: str, session: Session, options: SessionOptions, *arguments: Any) -> Any:
    if isinstance(options, StoringOptions):
        given, options = options, options.settled(_how_made(session.named_store))
        if options != given.settled(None):
            session.progress.say(
                f"{session.store} keeps the settings that it was made with. For the usual ones, "
                "use a new store."
            )
    return COMMANDS[name](session, options, *arguments)


def _how_made(store: Store | None) -> Made | None:
    # It knows every form, and so loads numba, which a command with no store may not need.
    from dask_sk.storage.manifest import MANIFEST, read_manifest

    if not store or MANIFEST not in store.folder.names():
        return None
    manifest = read_manifest(store)
    return Made(manifest.preset, manifest.preparation, [each.features for each in manifest.kernels])
