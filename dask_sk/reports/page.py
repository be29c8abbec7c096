"""Self-contained HTML pages: no script, and nothing to fetch."""

import base64
import io
import warnings
from typing import Any

import jinja2

from dask_sk.options.paths import Place
from dask_sk.reports.files import output_file, write_to

_DPI = 150
_UNDATED = {"svg": {"Date": None, "Creator": None}, "pdf": {"CreationDate": None}}


def write_page(output: Place, template: str, **values: Any) -> None:
    """Fill a template of this package. Every value is escaped."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("dask_sk.reports"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["isolated"] = isolated
    with output_file(output) as file:
        for piece in environment.get_template(template).generate(**values):
            write_to(file, piece)


def isolated(text: str) -> str:
    """Mark text so that a right-to-left name does not turn the sentence around it."""
    return text if text.isascii() else f"\u2068{text}\u2069"


def svg(figure: Any) -> bytes:
    return picture(figure, "svg")


def picture(figure: Any, format: str) -> bytes:
    """A matplotlib figure. In SVG the browser sets its text, so that every script shows."""
    import matplotlib

    image = io.BytesIO()
    style = matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "dask-sk"})
    with style, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure.savefig(image, format=format, dpi=_DPI, metadata=_UNDATED.get(format))
    return image.getvalue()


def image_source(image: bytes) -> str:
    return f"data:image/svg+xml;base64,{base64.b64encode(image).decode()}"
