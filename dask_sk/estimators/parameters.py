"""The text estimators' parameters. As dataclasses, these give them their ``__init__``."""

from dataclasses import KW_ONLY, dataclass

from dask_sk.options.groups import Auto, ClassWeight, NgramRange
from dask_sk.options.paths import Place


@dataclass(eq=False, repr=False)
class TextParameters:
    kernel: str | None = None
    ngram_range: NgramRange | None = None
    alpha: float | Auto | None = None
    store: Place | None = None
    _: KW_ONLY
    preset: str | None = None
    weighting: str | None = None
    min_df: int | None = None
    min_weight: float | None = None
    lowercase: bool | None = None
    pad: bool | None = None
    fold: bool | None = None
    fold_version: int | None = None
    word_length: int | None = None
    informative: int | None = None
    mismatches: int | None = None
    single_strand: bool | None = None
    gram: str = "auto"
    tile_size: int | None = None
    tolerance: float | None = None
    max_features: int | None = None
    max_size: int | str | None = None
    embed: Place | None = None
    embed_share: float | Auto = "auto"
    embed_pooling: str | None = None
    auto: bool = False
    auto_seconds: float = 60.0
    seed: int = 0


@dataclass(eq=False, repr=False, kw_only=True)
class ClassifierParameters(TextParameters):
    class_weight: ClassWeight | None = None
    calibrate: bool | None = None


@dataclass(eq=False, repr=False, kw_only=True)
class KDAParameters(ClassifierParameters):
    rule: str | None = None
