"""Each page of the manual runs: its `sh` blocks, then its `python` ones."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import dna
import pytest
from services.needs import program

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


@pytest.fixture
def fasta_files(tmp_path):
    """A file for each label, and some sequences with and without a variant."""
    sequences, _ = dna.make_sequences(200)
    files = {"neg": sequences[::2], "pos": sequences[1::2], "ref": sequences[:4]}
    files["alt"] = [
        each[:20] + dna.reverse_complement(each[20]) + each[21:] for each in files["ref"]
    ]
    for name, some in files.items():
        records = (f">site{at}\n{each}\n" for at, each in enumerate(some))
        (tmp_path / f"{name}.fa").write_text("".join(records))


@pytest.mark.slow
@pytest.mark.timeout(1500)
@pytest.mark.parametrize("page", list(filter(blocks, PAGES)), ids=lambda page: page.name)
def test_the_examples_run_and_print_what_is_shown(page, reviews, ratings, tagged, fasta_files):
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


MISTAKES = """import dask_sk
dask_sk.train("reviews.csv", model="model", modle=3)
dask_sk.StringKernelKDA(alpah=1)
dask_sk.StringKernelSVC(calibrate="no")
dask_sk.StringKernelKDA().fit(["a", "b"], [0, 1], None, [1, 2])
dask_sk.load_model("model").predcit(["a"])
dask_sk.train("reviews.csv", model="model")["featurs"]
"""


@pytest.mark.slow
def test_pyright_accepts_the_examples_and_finds_each_mistake(tmp_path):
    for page in PAGES:
        code = (code for language, code, _ in blocks(page) if language == "python")
        (tmp_path / f"page_{page.stem}.py").write_text("".join(code))
    # A page makes this package as it runs.
    (tmp_path / "review_model.pyi").write_text("def __getattr__(name: str): ...")
    (tmp_path / "mistakes.py").write_text(MISTAKES)
    (tmp_path / "pyrightconfig.json").write_text(json.dumps({"extraPaths": [str(ROOT)]}))
    command = [program("pyright"), "--outputjson", "--pythonpath", sys.executable]
    found = json.loads(subprocess.run(command, cwd=tmp_path, capture_output=True).stdout)
    errors = {
        (Path(each["file"]).stem, each["range"]["start"]["line"]): each["message"]
        for each in found["generalDiagnostics"]
        if each["severity"] == "error"
    }
    assert set(errors) == {("mistakes", line) for line in range(1, 7)}, errors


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
