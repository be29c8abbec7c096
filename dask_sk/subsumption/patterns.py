"""The extraction patterns of a dependency parse.

The paper's patterns came from the Sundance parser. These rules are our reading of them in the
tags and dependency labels of spaCy's English models.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from dask_sk.subsumption.tokens import BE, HAVE, fold

if TYPE_CHECKING:
    from spacy.tokens import Doc, Token

    # A node's name and, for each of its slots, a head word or a verb class.
    Match = tuple[str, tuple[Token | int, ...]]

VERB_CLASSES = {
    **dict.fromkeys(["be", "am", "is", "are", "was", "were", "been", "being"], BE),
    **dict.fromkeys(["'s", "'m", "'re"], BE),
    **dict.fromkeys(["have", "has", "had", "having", "'ve", "'d"], HAVE),
}
MODIFIERS = ("aux", "auxpass", "amod", "compound")
SUBJECTS = ("nsubj", "nsubjpass", "expl")
OBJECTS = ("dobj", "attr")
PREPOSITIONS = ("prep", "agent", "dative")


def find_patterns(doc: Doc) -> Iterator[Match]:
    """Give every pattern wherever it applies, also where a longer one does."""
    for token in doc:
        if token.tag_.startswith("NN"):
            yield from _noun_patterns(token)
        elif _is_verb(token):
            yield from _verb_patterns(token)


def _noun_patterns(noun: Token) -> Iterator[Match]:
    if _children(noun, "poss"):
        yield "<possessive> NP", (noun,)
    yield from _preposition_patterns("NP", noun)


def _verb_patterns(verb: Token) -> Iterator[Match]:
    if _is_passive(verb):
        yield from _passive_patterns(verb)
    elif to := _to(verb):
        yield from _infinitive_patterns(to, verb)
    elif verb_class := VERB_CLASSES.get(fold(verb.text)):
        yield from _auxiliary_patterns(verb, verb_class)
    else:
        yield from _active_patterns(verb)


def _passive_patterns(verb: Token) -> Iterator[Match]:
    if _subject(verb):
        yield "<subj> PassVP", (verb,)
    yield from _chain_patterns("PassInfVP", verb)
    yield from _preposition_patterns("PassVP", verb)


def _active_patterns(verb: Token) -> Iterator[Match]:
    objects = _following(verb, *OBJECTS)
    if _subject(verb):
        yield "<subj> ActVP", (verb,)
        yield from (("<subj> ActVP Dobj", (verb, noun)) for noun in objects)
    if objects:
        yield "ActVP <dobj>", (verb,)
    yield from _chain_patterns("ActInfVP", verb)
    yield from _preposition_patterns("ActVP", verb)


def _infinitive_patterns(to: Token, verb: Token) -> Iterator[Match]:
    if _following(verb, *OBJECTS):
        yield "InfVP <dobj>", (to, verb)
    yield from _preposition_patterns("InfVP", to, verb)


def _auxiliary_patterns(verb: Token, verb_class: int) -> Iterator[Match]:
    if not (subject := _subject(verb)):
        return
    for noun in _following(verb, *OBJECTS):
        yield "<subj> AuxVP Dobj", (verb_class, noun)
        yield "Subj AuxVP <dobj>", (subject, verb_class)
    for adjective in _following(verb, "acomp"):
        yield "<subj> AuxVP Adj", (verb_class, adjective)


def _chain_patterns(phrase: str, verb: Token) -> Iterator[Match]:
    for second in _following(verb, "xcomp"):
        if to := _to(second):
            if _subject(verb):
                yield f"<subj> {phrase}", (verb, to, second)
            if _following(second, *OBJECTS):
                yield f"{phrase} <dobj>", (verb, to, second)


def _preposition_patterns(phrase: str, *words: Token) -> Iterator[Match]:
    head = words[-1]
    for preposition in _following(head, *PREPOSITIONS):
        if _children(preposition, "pobj"):
            adjacent_of = preposition.lower_ == "of" and preposition.i == head.i + 1
            yield f"{phrase} {'Prep:OF' if adjacent_of else 'Prep'} <np>", (*words, preposition)


def _is_verb(token: Token) -> bool:
    return token.tag_.startswith("VB") and token.dep_ not in MODIFIERS


def _is_passive(verb: Token) -> bool:
    for link in _conjuncts(verb):
        if link.tag_ != "VBN" or link.lower_ == "been":
            return False
        bare_clause = link.dep_ == "acl" and not _children(link, "aux")
        if bare_clause or _children(link, "auxpass", "nsubjpass", "agent"):
            return True
    return False


def _subject(verb: Token) -> Token | None:
    subjects = (c for link in _conjuncts(verb) for c in link.lefts if c.dep_ in SUBJECTS)
    return next(subjects, None)


def _conjuncts(token: Token) -> Iterator[Token]:
    """Give the token, then those to which it is conjoined, nearest first."""
    yield token
    while token.dep_ == "conj":
        token = token.head
        yield token


def _to(verb: Token) -> Token | None:
    return next((child for child in _children(verb, "aux") if child.tag_ == "TO"), None)


def _children(token: Token, *labels: str) -> list[Token]:
    return [child for child in token.children if child.dep_ in labels]


def _following(token: Token, *labels: str) -> list[Token]:
    return [child for child in token.rights if child.dep_ in labels]
