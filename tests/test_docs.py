"""Each page of the manual runs: its `sh` blocks, then its `python` ones."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import dask_sk

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
EXAMPLES = r"^```(sh|python)\n(.*?)^```(?:\n\n```text\n(.*?)^```)?"


def blocks(page):
    """The language, the code, and any output that is shown under it."""
    return re.findall(EXAMPLES, page.read_text("utf-8"), re.S | re.M)


def shapes(text):
    """Its lines, whatever their figures and spacing."""
    return [re.sub(r"\d[\d.,]*", "0", " ".join(line.split())) for line in text.splitlines()]


@pytest.mark.slow
@pytest.mark.timeout(1500)
@pytest.mark.parametrize("page", list(filter(blocks, PAGES)), ids=lambda page: page.name)
def test_the_examples_run_and_print_what_is_shown(page, reviews, ratings, tagged):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    # A page that fails half way must not leave its scheduler running.
    shell = [
        "bash",
        "-euo",
        "pipefail",
        "-c",
        'trap "jobs -p | xargs -r kill || :" EXIT; eval "$0"',
    ]
    for language, command in (("sh", shell), ("python", [sys.executable, "-c"])):
        ours = [each for each in blocks(page) if each[0] == language]
        done = subprocess.run(
            [*command, "".join(code for _, code, _ in ours)],
            cwd=reviews.parent,
            env={**os.environ, "PATH": path},
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stderr
        shown = shapes("".join(output for _, _, output in ours))
        assert set(shown) <= {"", *shapes(done.stdout), *shapes(done.stderr)}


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


def test_the_changelog_and_the_citation_have_this_version():
    assert f"\n## {dask_sk.__version__}\n" in (ROOT / "CHANGELOG.md").read_text("utf-8")
    assert f"\nversion: {dask_sk.__version__}\n" in (ROOT / "CITATION.cff").read_text("utf-8")
