"""Self-contained HTML pages: no script, and nothing to fetch."""

import base64
import io
import platform
from importlib.metadata import version
from typing import Any

import jinja2

import dask_sk
from dask_sk.reports.files import Place, encoded, output_file

_LIBRARIES = ("dask", "distributed", "numba", "numpy", "scikit-learn", "scipy", "zarr")


def write_page(output: Place, template: str, **values: Any) -> None:
    """Fill a template of this package. Every value is escaped."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("dask_sk.reports"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    with output_file(output) as file:
        file.writelines(map(encoded, environment.get_template(template).generate(**values)))


def svg(figure: Any) -> bytes:
    """A matplotlib figure, whose text the browser sets, so that every script shows."""
    import warnings

    import matplotlib

    image = io.BytesIO()
    style = matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "dask-sk"})
    with style, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure.savefig(image, format="svg", metadata={"Date": None, "Creator": None})
    return image.getvalue()


def image_source(image: bytes) -> str:
    return f"data:image/svg+xml;base64,{base64.b64encode(image).decode()}"


def versions(*more: str) -> dict[str, str]:
    """What is needed to repeat a run."""
    own = {"dask-sk": dask_sk.__version__, "python": platform.python_version()}
    return own | {name: version(name) for name in (*_LIBRARIES, *more)}
