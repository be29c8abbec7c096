"""Each page of the manual runs beside a sample corpus: its `sh` blocks, then its `python` ones."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page):
    return re.findall(r"^```(sh|python)\n(.*?)^```", page.read_text("utf-8"), re.S | re.M)


@pytest.mark.skipif(
    not os.environ.get("DASK_SK_DOCS_EXAMPLES"), reason="slow: set DASK_SK_DOCS_EXAMPLES=1"
)
@pytest.mark.timeout(900)
@pytest.mark.parametrize("page", list(filter(blocks, PAGES)), ids=lambda page: page.name)
def test_the_examples_run(page, reviews, ratings, tagged):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    shell, python = (
        "".join(code for kind, code in blocks(page) if kind == own) for own in ("sh", "python")
    )
    for command in (["bash", "-euo", "pipefail", "-c", shell], [sys.executable, "-c", python]):
        done = subprocess.run(
            command, cwd=reviews.parent, env={**os.environ, "PATH": path}, capture_output=True
        )
        assert done.returncode == 0, done.stderr.decode()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        headings = re.findall(
            r"^#+ (.*)", (page.parent / (target or page.name)).read_text("utf-8"), re.M
        )
        assert anchor in {
            "",
            *(re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings),
        }
