"""The entry point. Spawned workers import it too, so it imports nothing until it runs."""


def main() -> None:
    from dask_sk.cli.app import app

    app(prog_name="dask-sk")


if __name__ == "__main__":
    main()
