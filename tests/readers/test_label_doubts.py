import pytest

from dask_sk import CorpusWarning


def labelled(write, labels):
    return write("a.csv", "text,label\n" + "".join(f'so,"{label}"\n' for label in labels))


@pytest.mark.parametrize(
    ("labels", "remedy"),
    [
        (["[a, b]", "[c]"], "--task multilabel"),
        (["0,4", "2"], "--task multilabel"),
        (["joy, fear", "joy"], "--task multilabel"),
        (["a|b", "c"], "--task multilabel"),
        (["a b", "a", "b"], "--task multilabel"),
        ([f"{n / 7:.2f}" for n in range(40)] * 2, "--task regress"),
        ([f"user{n}" for n in range(40)], "ids or texts"),
    ],
)
def test_labels_that_are_something_else_get_one_warning(labels, remedy, write, read):
    with pytest.warns(CorpusWarning, match=remedy) as warned:
        assert read(labelled(write, labels)).report.documents == len(labels)
    assert len(warned) == 1


def test_a_sample_is_judged_by_the_whole_input(write, read):
    labels = [f"intent{n}" for n in range(30)]
    assert len(read(labelled(write, labels * 3), sample=30).report.labels) == 30
    with pytest.warns(CorpusWarning, match="ids or texts"):
        read(labelled(write, labels), sample=5)


def test_ordinary_labels_get_none(write, read):
    labels = ["Toys, games", "not spam", "spam", "Sci/Tech", "0.5", "DESC:manner", "(none)"]
    assert list(read(labelled(write, labels)).report.labels) == labels


@pytest.mark.parametrize("line", ["__label__good,nice kettle", "__label__good__label__new kettle"])
def test_a_fasttext_label_with_no_space_after_it(line, write, read):
    with pytest.warns(CorpusWarning, match="line 2 .*put one after each label") as warned:
        read(write("a.txt", f"__label__bad it broke\n{line}\n"))
    assert len(warned) == 1
