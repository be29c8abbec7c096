"""How an encoder was meant to be run, from the files that sentence-transformers saves with it."""

import json
from pathlib import Path
from typing import Any, NamedTuple

from dask_sk.errors import InputError

POOLING, LENGTH, MODULES = "1_Pooling/config.json", "sentence_bert_config.json", "modules.json"
_PROMPTS, _TOKENIZER = "config_sentence_transformers.json", "tokenizer_config.json"
CONFIG = "config.json"
FILES = (POOLING, LENGTH, MODULES, _PROMPTS, _TOKENIZER, CONFIG)
_USUAL_TOKENS, _MOST_TOKENS = 256, 1 << 20
# Before version 5.4, each mode was a switch of its own.
_SWITCHES = {"cls_token": "cls", "mean_tokens": "mean", "max_tokens": "max"}
_SWITCHES |= {"weightedmean_tokens": "weightedmean"}


class EncoderSettings(NamedTuple):
    """A model records them, so that its encoder is run alike wherever it is."""

    pooling: list[str]  # none where the graph gives a text's vector itself
    tokens: int
    prompt: str = ""
    pools_prompt: bool = True
    lowercase: bool = False
    embeds_blank: bool = False


def read_json(folder: Path, name: str) -> Any:
    try:
        return json.loads((folder / name).read_bytes()) if (folder / name).is_file() else {}
    except ValueError as error:
        raise InputError(f"The encoder cannot be used: {folder / name} is not JSON.") from error


def own_pooling(folder: Path) -> list[str]:
    """The pooling modes that an encoder's folder names, if any."""
    steps = {each["type"].rpartition(".")[2] for each in read_json(folder, MODULES)}
    if steps - {"Transformer", "Pooling", "Normalize"}:
        raise InputError(
            "The encoder needs more than the mean or another pooling of its tokens. Give --embed "
            "one that was exported with a sentence_embedding output."
        )
    config = read_json(folder, POOLING)
    if named := config.get("pooling_mode"):
        return [named] if isinstance(named, str) else list(named)
    on = (key.removeprefix("pooling_mode_") for key in config if config[key] is True)
    return [_SWITCHES.get(key, key) for key in on if key != "include_prompt"]


def read_settings(folder: Path, pooling: list[str]) -> EncoderSettings:
    prompts, length = read_json(folder, _PROMPTS), read_json(folder, LENGTH)
    limits = [read_json(folder, _TOKENIZER).get("model_max_length")]
    limits += [read_json(folder, CONFIG).get("max_position_embeddings")]
    limit = min((int(n) for n in limits if n and 0 < n < _MOST_TOKENS), default=_USUAL_TOKENS)
    return EncoderSettings(
        pooling,
        length.get("max_seq_length") or limit,
        (prompts.get("prompts") or {}).get(prompts.get("default_prompt_name")) or "",
        read_json(folder, POOLING).get("include_prompt", True),
        length.get("do_lower_case", False),
    )


def format_2_settings(folder: Path, has_own_vector: bool) -> EncoderSettings:
    """The settings with which an encoder ran in a model of format 2, which records none."""
    pooling = [] if has_own_vector else own_pooling(folder) or ["mean"]
    tokens = read_json(folder, LENGTH).get("max_seq_length") or _USUAL_TOKENS
    return EncoderSettings(pooling, tokens, embeds_blank=True)
