"""`python -m NAME`, in a process of its own."""

import os
import subprocess
import sys
from pathlib import Path
from subprocess import PIPE

import pytest

SECOND = Path(__file__).parents[1] / "fixtures/format-2"
ASCII_LOCALE = {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}


@pytest.fixture
def start(site):
    def started(package, *words):
        command = [sys.executable, "-m", package.__name__, *words]
        pipes = {"stdin": PIPE, "stdout": PIPE, "stderr": PIPE}
        return subprocess.Popen(command, cwd=site, env=os.environ | ASCII_LOCALE, **pipes)

    return started


def test_each_line_gets_one_whatever_its_bytes_and_the_locale(start, package):
    lines = "\ufeff좋은 영화\r\n\nawful\rwaste\u2028boring\n".encode() + b"\xff fair\naverage"
    texts = ["좋은 영화", "", "awful waste boring", "\ufffd fair", "average"]
    output, errors = start(package, "--top", "2").communicate(lines)
    assert errors == b""
    for text, line in zip(texts, output.decode().splitlines(), strict=True):
        fields, ranked = line.split("\t"), package.load().top(text, 2)
        assert fields[::2] == [name.replace("\n", " ") for name, _ in ranked]
        assert list(map(float, fields[1::2])) == pytest.approx([odds for _, odds in ranked])


def test_it_answers_at_once_and_ends_quietly_when_its_reader_does(start, package):
    with start(package) as process:
        for text, label in [(b"superb gem\n", "좋음\n"), (b"awful waste\n", "négatif\n")]:
            os.write(process.stdin.fileno(), text)
            assert process.stdout.readline().decode() == label
        process.stdout.close()
        os.write(process.stdin.fileno(), b"unheard\n")
        assert (process.stderr.read(), process.wait()) == (b"", 141)


def test_several_labels_and_numbers_are_written_plainly(start, ship):
    texts = ["a superb story", "dreadful 漢字 😀", ""]
    lines = "".join(f"{text}\n" for text in texts).encode()
    tagger, regressor = ship(SECOND / "svm-labels"), ship(SECOND / "regressor")
    written = start(tagger).communicate(lines)[0].decode().splitlines()
    assert written == [",".join(map(str, tags)) for tags in tagger.load().predict(texts)]
    written = start(regressor).communicate(lines)[0].split()
    assert list(map(float, written)) == pytest.approx(regressor.load().predict(texts))
    refused = start(regressor, "--top", "1")
    assert refused.communicate(b"")[1].startswith(b"Error: The model predicts numbers")
    assert refused.returncode == 2


def test_an_endless_line_is_refused(start, package):
    process = start(package)
    output, errors = process.communicate(b"superb\n" + b"a" * 21_000_000)
    assert (output.count(b"\n"), process.returncode) == (1, 2)
    assert b"the limit is 20,000,000" in errors
