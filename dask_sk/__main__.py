"""The entry point. Spawned workers import it too, so it imports little until it runs."""

import atexit
import gc


def main() -> None:
    from dask_sk.cli.app import app

    # Collecting the libraries' objects one by one would add half a second to the exit.
    atexit.register(gc.freeze)
    app(prog_name="dask-sk")


if __name__ == "__main__":
    main()
