"""`explain` for sequences: the table, the logos, the terminal, and the strongest words."""

import csv
import random
import re
from xml.etree import ElementTree

import dna
import numpy as np
import pytest
from corpora import write_csv

import dask_sk
from dask_sk import CorpusWarning, InputError
from dask_sk.inference import GappedMap
from dask_sk.inference.text import code_points
from dask_sk.reports import contributions, logo
from dask_sk.sequences.motifs import Motifs

IDS = ["=1+1", "<b>$x^$", "long"]
NEW = [f"ACGGTTACGATT{dna.MOTIF}CCGTTAGGCAAT", "ttagcgannccgatagcgatcca", "GATTACA" * 30]


def trained(folder, sequences, labels, **keywords):
    corpus = write_csv(folder / "in.csv", list(zip(sequences, labels, strict=True)))
    dask_sk.train(corpus, model=folder / "model", kernel="gapped", **dna.SMALL | keywords)
    return folder / "model"


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return trained(tmp_path_factory.mktemp("explaining"), *dna.make_sequences(200))


@pytest.fixture
def new(tmp_path):
    return write_csv(tmp_path / "new.csv", list(zip(IDS, NEW, strict=True)), ("id", "text"))


def rows_of(path, delimiter=","):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file, delimiter=delimiter))


@pytest.mark.parametrize(("suffix", "delimiter"), [("csv", ","), ("TSV", "\t")])
def test_the_table_has_each_base_and_adds_up(model, new, tmp_path, suffix, delimiter):
    dask_sk.explain(model, new, output=(table := tmp_path / f"bases.{suffix}"))
    scores = dask_sk.load_model(model).decision_function(NEW)
    for name, sequence, score in zip(["'=1+1", *IDS[1:]], NEW, scores, strict=True):
        rows = [row for row in rows_of(table, delimiter) if row["id"] == name]
        assert [(int(row["position"]), row["base"]) for row in rows] == [*enumerate(sequence, 1)]
        total = sum(float(row["contribution"]) for row in rows) + float(rows[0]["offset"])
        assert [total, float(rows[-1]["score"])] == pytest.approx([score, score], abs=1e-6)


def test_a_model_of_text_has_a_table_too(two_classes, reviews, tmp_path):
    result = dask_sk.explain(two_classes, reviews, limit=1, output=tmp_path / "why.csv")
    rows, (one,) = rows_of(tmp_path / "why.csv"), result["explanations"]
    assert "".join(row["character"] for row in rows) == one["text"]
    assert [float(row["contribution"]) for row in rows] == one["contributions"]


def test_the_pages_letters_are_as_tall_as_their_contributions(model, new, tmp_path):
    explanations = dask_sk.explain(model, new, output=tmp_path / "why.html")["explanations"]
    page = (tmp_path / "why.html").read_text("utf-8")
    letters = re.findall(r'href="#(.)" transform="matrix\(8 0 0 (\S+) \S+ (\S+)\)', page)
    parts = np.concatenate([one["contributions"] for one in explanations])
    bases = np.array(list("".join(NEW).upper()))
    assert [base for base, *_ in letters] == list(bases[parts != 0])
    # A page counts downwards.
    heights, feet = -np.array([sizes for _, *sizes in letters], float).T / 80 * np.ptp(parts)
    assert heights == pytest.approx(np.abs(parts[parts != 0]), rel=0.01)
    assert feet == pytest.approx(np.minimum(parts[parts != 0], 0), rel=0.01)
    assert page.count('class="logo"') == 4
    assert "<b>" not in page


def test_the_pictures_letters_span_their_contributions(model, new):
    one = dask_sk.explain(model, new, limit=1)["explanations"][0]
    (axes,) = logo.logo_figure(logo.Logos.of([one], 1), ["title"], "caption").axes
    boxes = [path.get_extents() for path in axes.collections[0].get_paths()]
    assert [box.intervalx.mean() for box in boxes] == pytest.approx(range(1, len(NEW[0]) + 1))
    spans = [sorted([0, part]) for part in one["contributions"]]
    np.testing.assert_allclose([box.intervaly for box in boxes], spans, atol=1e-12)


@pytest.mark.parametrize(("suffix", "start"), [("png", b"\x89PNG"), ("pdf", b"%PDF")])
def test_a_picture_has_the_format_of_its_name(model, new, tmp_path, suffix, start):
    dask_sk.explain(model, new, limit=2, output=tmp_path / f"logo.{suffix}")
    assert (tmp_path / f"logo.{suffix}").read_bytes().startswith(start)


def test_logos_past_the_limit_are_left_out_and_it_is_said(model, new, tmp_path, monkeypatch):
    monkeypatch.setattr(contributions, "_PICTURE_LINES", 3)
    monkeypatch.setattr(contributions, "_PAGE_LINES", 3)
    note = f"first {len(NEW[0] + NEW[1]) + logo.LINE_BASES} of {len(''.join(NEW))} bases"
    with pytest.warns(CorpusWarning, match=note):
        dask_sk.explain(model, new, output=tmp_path / "logo.svg")
    words = "".join(ElementTree.parse(tmp_path / "logo.svg").getroot().itertext())
    assert all(each in words for each in [*IDS, note])
    dask_sk.explain(model, new, output=tmp_path / "why.html")
    page = (tmp_path / "why.html").read_text("utf-8")
    assert note in page
    assert (page.count('class="logo"'), page.count('class="text"')) == (3, 1)


@pytest.mark.filterwarnings("ignore::dask_sk.CorpusWarning")
@pytest.mark.parametrize("name", ["why.html", "logo.svg", "bases.csv"])
@pytest.mark.parametrize("sequences", [["NNNNNNNNNN", "ACG"], [""]])
def test_sequences_without_a_word_are_explained(model, tmp_path, cli, name, sequences):
    blank = write_csv(tmp_path / "blank.csv", list(enumerate(sequences)), ("id", "text"))
    status, out, err = cli("explain", model, blank, "--output", tmp_path / name)
    assert status == 0, err
    assert out.count("no word has a weight") == len(sequences)


def test_names_that_cannot_be_written_are_refused(model, two_classes, new, tmp_path):
    for arguments, name, reason in [
        ((two_classes, new), "logo.png", "only a model of nucleotides"),
        ((model,), "logo.png", "needs an INPUT"),
        ((model,), "bases.csv", "needs an INPUT"),
        ((model, new), "logo.jpg", ".svg, .png or .pdf"),
        ((model, new), "bases.parquet", ".csv or .tsv"),
    ]:
        with pytest.raises(InputError, match=reason):
            dask_sk.explain(*arguments, output=tmp_path / name)


def test_the_terminal_wraps_sequences_and_points_to_the_motif(model, new, tmp_path, cli):
    _, out, _ = cli("explain", model, new)
    assert f"     61 {NEW[2][60:120]}\n" in out
    start, stop, bases = re.search(r"strongest at (\d+)-(\d+): (\w+)", out).groups()
    assert NEW[0][int(start) - 1 : int(stop)] == bases
    assert dna.MOTIF[2:-2] in bases
    many = write_csv(tmp_path / "many.csv", [["ACGGT" * 20]] * 15, ("text",))
    assert "and 3 more sequences" in cli("explain", model, many, "--output", tmp_path / "a.csv")[1]


def is_part_of(word, motif):
    return word in motif or word in dna.reverse_complement(motif)


@pytest.mark.parametrize("single_strand", [False, True])
def test_the_strongest_words_are_counted_on_the_strands_that_count(tmp_path, single_strand):
    sequences, labels = dna.make_sequences(200)
    result = dask_sk.explain(trained(tmp_path, sequences, labels, single_strand=single_strand))
    assert is_part_of(result["phrases"]["pos"][0], dna.MOTIF)
    for label, words in result["phrases"].items():
        ours = [each for each, its in zip(sequences, labels, strict=True) if its == label]
        ours = [
            each if single_strand else f"{each} {dna.reverse_complement(each)}" for each in ours
        ]
        assert result["phrase_documents"][label] == [sum(w in s for s in ours) for w in words]


def test_a_long_motif_leaves_room_for_a_rarer_one(tmp_path):
    chance, common, rare = random.Random(0), "TGACTCAGCATT", "CCGCGTGG"
    planted = [[common, common, common, rare][at // 2 % 4] * (at % 2) for at in range(600)]
    sequences = [
        "".join([*chance.choices("ACGT", k=20), each, *chance.choices("ACGT", k=32 - len(each))])
        for each in planted
    ]
    words = dask_sk.explain(trained(tmp_path, sequences, ["neg", "pos"] * 300))["phrases"]["pos"]
    assert any(is_part_of(word, rare) for word in words[:10])
    assert any(is_part_of(word, common) for word in words[:10])


def test_shifted_copies_are_few_and_on_the_commoner_strand():
    features, other = GappedMap("gapped", (9, 9)), "AAAACCCCG"
    copies = ["TGACTCAGC", "GACTCAGCA", "ATGACTCAG", "TGACTCAGA", other]
    keys = [features.occurrences(code_points(word), 9)[0].item() for word in copies]
    words = Motifs(features).name([(9, key) for key in keys], copies[:1])
    assert words[:3] == copies[:3]
    assert [is_part_of(word, other) for word in words[3:]] == [True]
