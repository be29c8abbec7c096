"""Draw the README's picture, from the table of classifiers in docs/benchmarks.md.

So the figures stand in one place: put what `classifiers.py` prints there, and then run this.
"""

from collections import defaultdict

import matplotlib
from common import ROOT
from matplotlib.figure import Figure

TITLES = {"IMDb": "IMDb: 25,000 reviews", "Hotels": "Hotels: 158,000", "Korean": "Korean: 450,000"}
# By the start of a row's name.
NAMES = {"dask-sk": "dask-sk", "TF-IDF": "TF-IDF + SVM", "fastText": "fastText"}


def table():
    """Each corpus's (name, seconds, accuracy)."""
    section = (ROOT / "docs/benchmarks.md").read_text("utf-8").split("### Classifiers")[1]
    rows = [line.split("|")[1:-1] for line in section.split("###")[0].splitlines()]
    found, last = defaultdict(list), None
    for corpus, method, accuracy, seconds, _ in list(filter(None, rows))[2:]:
        name = next(NAMES[start] for start in NAMES if method.strip().startswith(start))
        last = corpus.strip() or last
        found[last].append((name, float(seconds.split()[0]), float(accuracy)))
    return found


def draw(axes, title, points):
    longest = max(seconds for _, seconds, _ in points)
    for name, seconds, accuracy in points:
        colour = "#1f66b3" if name.startswith("dask-sk") else "#57606a"
        axes.plot(seconds, accuracy, "o", color=colour)
        is_right = name != "dask-sk"
        where = {"xytext": (-6 if is_right else 6, 0), "ha": "right" if is_right else "left"}
        axes.annotate(
            name, (seconds, accuracy), textcoords="offset points", va="center", c=colour, **where
        )
    axes.margins(y=0.15)
    axes.set(title=title, xlim=(0, 1.1 * longest), xlabel="seconds to train and predict")
    axes.spines[["top", "right"]].set_visible(False)


if __name__ == "__main__":
    figure, corpora = Figure(figsize=(9, 2.7), layout="constrained"), table()
    for axes, corpus in zip(figure.subplots(1, len(corpora)), corpora, strict=True):
        draw(axes, TITLES[corpus], corpora[corpus])
    figure.axes[0].set_ylabel("accuracy (%)")
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "dask-sk"}):
        figure.savefig(ROOT / "docs/accuracy.svg", metadata={"Date": None, "Creator": None})
