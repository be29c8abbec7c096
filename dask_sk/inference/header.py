"""Everything in a model but its weights."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, field, fields, replace
from typing import Any

import numpy as np

from .feature_map import FeatureMap
from .rule import Rule

# The table of this n has a row for each of an embedding's dimensions.
EMBEDDING = 0


@dataclass(frozen=True)
class EncoderName:
    """Which sentence encoder a model needs."""

    name: str  # on the Hugging Face hub, or a folder
    revision: str  # the hub's commit; empty for a folder
    digest: str  # of the files and the settings that decide its vectors
    settings: dict[str, Any] | None = None  # `EncoderSettings`; a model of format 2 has none

    @property
    def place(self) -> str:
        """The value of ``--embed`` that names it."""
        return f"{self.name}@{self.revision}" if self.revision else self.name

    def __str__(self) -> str:
        return f"{self.place} (files {self.digest[:12]})"


@dataclass(frozen=True)
class ModelHeader:
    feature_map: FeatureMap
    alpha: float
    classes: np.ndarray
    rule: Rule
    unseen_scale: float  # of a feature that is not in the model, for a new document's norm
    phrases: list[list[str]]  # the strongest of each class
    training: dict[str, Any] = field(default_factory=dict)
    learner: str = "kda"
    encoder: EncoderName | None = None
    dimensions: int = 0  # of the encoder's vectors, or else of the user's own
    separator: str = ","  # between several labels
    is_quantised: bool = False
    is_sparse: bool = False

    @property
    def remembered(self) -> dict[str, Any]:
        """How its training corpus was read, and its classes, for reading others alike."""
        classes = [] if self.rule.task == "regress" else list(map(str, self.classes.tolist()))
        return {**self.training.get("columns", {}), "classes": classes}

    @property
    def width(self) -> int:
        """The columns of a `WeightTable`'s values."""
        return (0 if self.is_sparse else self.rule.components) + self.feature_map.is_weighted

    @property
    def ns(self) -> list[int]:
        """The n of each of its tables."""
        return [EMBEDDING] * bool(self.dimensions) + list(self.feature_map.ns)

    @property
    def options(self) -> dict[str, Any]:
        """The training options that no field records."""
        return self.training["options"]

    def to_plain(self) -> dict[str, Any]:
        """The header as built-in values and arrays, with the feature map's fields in it."""
        plain = {name: value for name, value in vars(self).items() if name != "feature_map"}
        plain |= {"rule": self.rule.to_plain(), "encoder": self.encoder and asdict(self.encoder)}
        # JSON's keys are all strings, and labels need not be.
        plain["training"] = _with_class_weights(self.training, lambda each: list(each.items()))
        return self.feature_map.to_plain() | plain

    @classmethod
    def from_plain(cls, plain: dict[str, Any]) -> "ModelHeader":
        own = {each.name: plain[each.name] for each in fields(cls) if each.name in plain}
        own["encoder"] = EncoderName(**plain["encoder"]) if plain.get("encoder") else None
        own["rule"] = _with_shares(Rule.from_plain(plain["rule"]), plain["training"])
        own["training"] = _with_class_weights(plain["training"], dict)
        return cls(FeatureMap.from_plain(plain), **own)


def _with_class_weights(training: dict[str, Any], convert: Callable) -> dict[str, Any]:
    """The facts of training, with any weights by label converted."""
    options = training.get("options", {})
    if not isinstance(weights := options.get("class_weight"), dict | list):
        return training
    return training | {"options": options | {"class_weight": convert(weights)}}


def _with_shares(rule: Rule, training: dict[str, Any]) -> Rule:
    """Give a rule from before format 3 the classes' shares, from its model's class sizes."""
    if not rule.is_calibrated or rule.shares is not None:
        return rule
    sizes = np.array(training["documents"])
    if rule.task == "classify":
        return replace(rule, shares=sizes / sizes.sum())
    # Several labels do not add up to the documents, whose number is known if none had a weight.
    is_known = "rows" in training and sizes.dtype.kind == "i"
    return replace(rule, shares=sizes / training["rows"]) if is_known else rule
