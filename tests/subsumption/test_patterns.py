"""The rules on the real model. The sentences are model-written."""

import json
import sys

import pytest

from dask_sk.errors import InputError, MissingFileError
from dask_sk.subsumption import parser
from dask_sk.subsumption.features import FeatureSource, collect_features
from dask_sk.subsumption.hierarchy import NODES, PATTERN_NODES
from dask_sk.subsumption.tokens import tokenize

SENTENCES = {
    "<subj> PassVP(praised)": "The director was praised.",
    "<subj> ActVP(complained)": "The guests complained.",
    "<subj> ActVP(dealt) Dobj(blow)": "The review dealt a heavy blow.",
    "<subj> ActInfVP(appear to be)": "The actors appear to be tired.",
    "<subj> PassInfVP(meant to be)": "The film is meant to be funny.",
    "<subj> AuxVP(HAVE) Dobj(position)": "She has a strong position.",
    "<subj> AuxVP(BE) Adj(happy)": "The audience is very happy.",
    "ActVP(endorsed) <dobj>": "The critics endorsed the film.",
    "InfVP(to condemn) <dobj>": "It is easy to condemn the sequel.",
    "ActInfVP(get to know) <dobj>": "We get to know the characters.",
    "PassInfVP(meant to be) <dobj>": "The film is meant to be a comedy.",
    "Subj(fact) AuxVP(BE) <dobj>": "That fact is a problem.",
    "NP Prep(opinion on) <np>": "I have no opinion on the music.",
    "ActVP Prep(agrees with) <np>": "Nobody agrees with the critics.",
    "PassVP Prep(praised by) <np>": "The book was praised by many readers.",
    "InfVP Prep(to resort to) <np>": "The writers had to resort to cheap jokes.",
    "<possessive> NP(speech)": "The king's long speech bored me.",
    "NP Prep:OF(waste of) <np>": "It was a waste of time.",
    "ActVP Prep:OF(smells of) <np>": "The room smells of smoke.",
    "PassVP Prep:OF(made of) <np>": "The handle is made of plastic.",
    "InfVP Prep:OF(to think of) <np>": "It is hard to think of a worse film.",
}


def patterns_of(text, model):
    source = FeatureSource(tokenize([text]), (1, 1), parser.parse([text], model))
    features = collect_features(source, 1, ())[0]
    return dict(zip(features.names(), features.nodes.tolist(), strict=True))


@pytest.mark.parametrize(("node", "name"), list(zip(PATTERN_NODES, SENTENCES, strict=True)))
def test_each_type_is_found(spacy_model, node, name):
    assert patterns_of(SENTENCES[name], spacy_model).get(name) == node


def test_a_sentence_gives_all_its_patterns_and_no_others(spacy_model):
    found = patterns_of("My sister wants to buy the car.", spacy_model)
    assert {name for name, node in found.items() if NODES[node].name != "1Gram"} == {
        "<possessive> NP(sister)",
        "<subj> ActVP(wants)",
        "<subj> ActInfVP(wants to buy)",
        "ActInfVP(wants to buy) <dobj>",
        "InfVP(to buy) <dobj>",
    }


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("She sang and danced.", "<subj> ActVP(danced)"),
        ("The film was written and directed by a child.", "<subj> PassVP(directed)"),
        ("I read a book written by a child.", "PassVP Prep(written by) <np>"),
        ("It’s a disaster.", "<subj> AuxVP(BE) Dobj(disaster)"),
        ("İstanbul didn't please the co-author.", "<subj> ActVP(please) Dobj(co-author)"),
        ("!" * 30_000 + " \ud800. The guests complained.", "<subj> ActVP(complained)"),
    ],
    ids=["shared subject", "shared passive", "bare clause", "clitic", "alignment", "rubbish"],
)
def test_harder_sentences(spacy_model, text, name):
    assert name in patterns_of(text, spacy_model)


def test_a_split_infinitive_is_not_the_pattern_of_adjacent_words(spacy_model):
    assert "InfVP(to condemn) <dobj>" not in patterns_of(
        "It is easy to simply condemn the sequel.", spacy_model
    )


def test_a_long_document_is_parsed_in_pieces(spacy_model, monkeypatch):
    texts = ["", "The critics endorsed the film. " * 20, "The guests complained."]
    whole = parser.parse(texts, spacy_model)
    monkeypatch.setattr(parser, "PIECE_CHARACTERS", 100)
    assert parser.parse(texts, spacy_model).tolist() == whole.tolist()
    assert whole[:, 0].tolist() == [1] * 60 + [2]


@pytest.mark.parametrize("text", ["A b. C d! " * 9, "word " * 20, "x" * 95])
def test_pieces_are_short_and_lose_nothing(monkeypatch, text):
    monkeypatch.setattr(parser, "PIECE_CHARACTERS", 16)
    pieces = list(parser._pieces(text))
    assert "".join(piece for _, piece in pieces) == text
    assert all(len(piece) <= 16 and text.startswith(piece, start) for start, piece in pieces)


def test_parses_are_named_by_model_version_and_format(spacy_model):
    assert parser.model_key(spacy_model).startswith("en_core_web_sm-3.8.")
    assert parser.model_key(spacy_model).endswith(f"-format{parser.FORMAT}")


@pytest.mark.parametrize("model", ["en_core_web_absent", "no/such/folder", "json"])
def test_a_missing_model_gives_the_install_command(model):
    with pytest.raises(MissingFileError, match="python -m spacy download"):
        parser.model_key(model)


def test_missing_spacy_gives_the_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "spacy", None)
    with pytest.raises(InputError, match=r"pip install 'spacy"):
        parser.model_key("en_core_web_sm")


@pytest.mark.parametrize(
    ("meta", "message"),
    [
        ({"lang": "de", "name": "news", "version": "1"}, "not an English one"),
        ({"lang": "en", "name": "blank", "version": "1", "pipeline": []}, "and a parser"),
        ([], "does not describe a spaCy model"),
    ],
)
def test_an_unsuitable_model_is_refused(tmp_path, meta, message):
    (tmp_path / "meta.json").write_text(json.dumps(meta))
    with pytest.raises(InputError, match=message):
        parser.model_key(str(tmp_path))
