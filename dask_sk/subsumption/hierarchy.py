"""The subsumption hierarchy, as data."""

# The table is easier to check with one node a line.
# ruff: noqa: E501

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import combinations

from dask_sk.options.groups import MAX_WORDS


@dataclass(frozen=True)
class Node:
    """A type of feature.

    `template` writes a feature of this type, and has one slot for each word. `seq` lists the
    pairs of slots that are adjacent and in order, and `syn` those that are in order and
    syntactically attached at any distance: "01 12" is the pairs (0, 1) and (1, 2).
    """

    name: str
    template: str
    seq: str
    syn: str
    parents: tuple[str, ...]

    @property
    def size(self) -> int:
        return self.template.count("{}")

    @property
    def adjacent(self) -> set[tuple[int, int]]:
        return _pairs(self.seq)

    @property
    def attached(self) -> set[tuple[int, int]]:
        return _pairs(self.syn)


def _pairs(text: str) -> set[tuple[int, int]]:
    return {(int(pair[0]), int(pair[1])) for pair in text.split()}


# Parents come before their children, so this order is a walk from the top. Stored parses hold
# positions in this table: a change to it needs a new parser.FORMAT.
NODES = (
    Node("1Gram", "{}", "", "", ()),
    Node("2Gram", "{} {}", "01", "", ("1Gram",)),
    Node("3Gram", "{} {} {}", "01 12", "", ("2Gram",)),
    Node("4Gram", "{} {} {} {}", "01 12 23", "", ("3Gram",)),
    Node("<subj> PassVP", "<subj> PassVP({})", "", "", ("1Gram",)),
    Node("<subj> ActVP", "<subj> ActVP({})", "", "", ("1Gram",)),
    Node("<subj> ActVP Dobj", "<subj> ActVP({}) Dobj({})", "", "01", ("<subj> ActVP",)),
    Node("<subj> ActInfVP", "<subj> ActInfVP({} {} {})", "01 12", "01 12", ("<subj> ActVP", "3Gram")),
    Node("<subj> PassInfVP", "<subj> PassInfVP({} {} {})", "01 12", "01 12", ("<subj> PassVP", "3Gram")),
    Node("<subj> AuxVP Dobj", "<subj> AuxVP({}) Dobj({})", "", "01", ("1Gram",)),
    Node("<subj> AuxVP Adj", "<subj> AuxVP({}) Adj({})", "", "01", ("1Gram",)),
    Node("ActVP <dobj>", "ActVP({}) <dobj>", "", "", ("1Gram",)),
    Node("InfVP <dobj>", "InfVP({} {}) <dobj>", "01", "01", ("2Gram",)),
    Node("ActInfVP <dobj>", "ActInfVP({} {} {}) <dobj>", "01 12", "01 12", ("InfVP <dobj>", "3Gram")),
    Node("PassInfVP <dobj>", "PassInfVP({} {} {}) <dobj>", "01 12", "01 12", ("InfVP <dobj>", "3Gram")),
    Node("Subj AuxVP <dobj>", "Subj({}) AuxVP({}) <dobj>", "", "01", ("1Gram",)),
    Node("NP Prep <np>", "NP Prep({} {}) <np>", "", "01", ("1Gram",)),
    Node("ActVP Prep <np>", "ActVP Prep({} {}) <np>", "", "01", ("1Gram",)),
    Node("PassVP Prep <np>", "PassVP Prep({} {}) <np>", "", "01", ("1Gram",)),
    Node("InfVP Prep <np>", "InfVP Prep({} {} {}) <np>", "01", "01 12", ("2Gram",)),
    Node("<possessive> NP", "<possessive> NP({})", "", "", ("1Gram",)),
    Node("NP Prep:OF <np>", "NP Prep:OF({} {}) <np>", "01", "01", ("2Gram",)),
    Node("ActVP Prep:OF <np>", "ActVP Prep:OF({} {}) <np>", "01", "01", ("2Gram",)),
    Node("PassVP Prep:OF <np>", "PassVP Prep:OF({} {}) <np>", "01", "01", ("2Gram",)),
    Node("InfVP Prep:OF <np>", "InfVP Prep:OF({} {} {}) <np>", "01 12", "01 12", ("3Gram",)),
)  # fmt: skip

NODE_NUMBERS = {node.name: number for number, node in enumerate(NODES)}
PATTERN_NODES = range(MAX_WORDS, len(NODES))


def ngram_node(n: int) -> int:
    return NODE_NUMBERS[f"{n}Gram"]


def ancestors(number: int) -> set[int]:
    parents = {NODE_NUMBERS[name] for name in NODES[number].parents}
    return parents.union(*map(ancestors, parents))


@cache
def generalisations(number: int) -> list[tuple[int, tuple[int, ...]]]:
    """List each (ancestor, slots): the words in those slots make a feature that subsumes ours."""
    specific = NODES[number]
    return [
        (ancestor, slots)
        for ancestor in sorted(ancestors(number))
        for slots in combinations(range(specific.size), NODES[ancestor].size)
        if _occurs_at(NODES[ancestor], specific, slots)
    ]


def _occurs_at(general: Node, specific: Node, slots: Sequence[int]) -> bool:
    # The subject belongs to the first verb: in "wants to go", it is not `<subj> ActVP(go)`.
    if general.name.startswith("<subj>") and slots[0] != 0:
        return False
    adjacent = {(slots[i], slots[j]) for i, j in general.adjacent}
    attached = {(slots[i], slots[j]) for i, j in general.attached}
    return adjacent <= specific.adjacent and attached <= specific.attached
