"""The site. Its sources are the repository's own pages, so their links work in both places."""

import re
import sys
from pathlib import Path

import dask_sk

sys.path.insert(0, str(Path(__file__).parent))

project, release = "dask-sk", dask_sk.__version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon", "generated"]
root_doc, include_patterns = "README", ["*.md", "docs/*.md"]
exclude_patterns = [".*", "build", "tests"]
html_theme, html_title = "furo", f"dask-sk {release}"
html_show_copyright = html_copy_source = False
myst_heading_anchors = 3
smartquotes = False  # they would turn a flag's two hyphens into a dash
default_role = "code"
suppress_warnings = ["ref.ref"]  # docstrings from scikit-learn refer to its own manual
autodoc_typehints, napoleon_use_param = "none", False
# So that fitted attributes may share a line, and keep their final underscores.
napoleon_custom_sections, strip_signature_backslash = [("Attributes", "params_style")], True


def _add_contents(app: object, name: str, source: list[str]) -> None:
    """The sidebar has the pages of the README's table, in its order."""
    if name == root_doc:
        pages = re.findall(r"^\| \[.*?\]\((\S+)\.md\)", source[0], re.M)
        source[0] += "\n".join(["\n```{toctree}", ":hidden:", *pages, "```"])


def setup(app) -> None:
    app.connect("source-read", _add_contents)
