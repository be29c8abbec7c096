"""How an option is declared, and how it becomes a keyword."""

import inspect
from collections.abc import Callable, Collection, Mapping
from dataclasses import MISSING, dataclass, field, fields, replace
from functools import partial
from typing import Any, ClassVar, NamedTuple, Self, dataclass_transform

from dask_sk.options import checks

REQUIRED = inspect.Parameter.empty


class Option(NamedTuple):
    default: Any
    help: str
    metavar: str = " "
    # From its name and what the user gave, the value to keep. It must accept that value too.
    check: Callable[[str, Any], Any] = lambda _, value: value
    flag_type: Any = str
    flag_default: Any = None  # where it differs from the keyword's
    keyword: str = ""  # where it differs from the field's name
    panel: str | None = None
    # Whether a job may choose its value, so that only a value that was not given is open to change.
    is_open: bool = False

    @property
    def unset(self) -> Any:
        """The keyword's default, which for an open option is None."""
        return None if self.is_open else self.default


def option(default: Any, *details: Any, **more: Any) -> Any:
    """A field that users set, from the arguments of `Option`. A default of None is not checked."""
    metadata = {"option": Option(default, *details, **more)}
    return field(default=MISSING if default is REQUIRED else default, metadata=metadata)


def switch(default: bool | None, help: str, **more: Any) -> Any:
    return option(default, help, check=checks.true_or_false, flag_type=bool, **more)


def whole(
    default: int | None, help: str, least: int = 1, most: int | None = None, **more: Any
) -> Any:
    check = partial(checks.whole_number, least=least, most=most)
    return option(default, help, "N", check, int, **more)


def one_of(default: Any, help: str, allowed: Collection[str], **more: Any) -> Any:
    check = partial(checks.choice, allowed=allowed)
    return option(default, f"{help}: {', '.join(allowed)}.", "NAME", check, **more)


def group(kind: type["Options"], *, without: Collection[str] = ()) -> Any:
    """A field that holds other options. Those in ``without`` keep their defaults."""
    return field(default_factory=kind, metadata={"group": (kind, without)})


@dataclass_transform(frozen_default=True, kw_only_default=True)
@dataclass(frozen=True, kw_only=True)
class Options:
    """A subclass is a frozen dataclass, whose options are checked as it is made."""

    panel: ClassVar[str | None] = None  # their heading in --help
    named_as_flags: ClassVar[bool] = False  # in messages
    given: frozenset[str] = field(default=frozenset(), compare=False)  # the open ones that were set

    def __init_subclass__(cls) -> None:
        dataclass(frozen=True, kw_only=True)(cls)

    def __post_init__(self) -> None:
        for name, keyword, declared in self._options():
            if (value := getattr(self, name)) is not None or declared.default is not None:
                shown = flag_of(keyword) if self.named_as_flags else keyword
                object.__setattr__(self, name, declared.check(shown, value))

    @classmethod
    def _options(cls) -> list[tuple[str, str, Option]]:
        pairs = ((each.name, each.metadata.get("option")) for each in fields(cls))
        return [(name, one.keyword or name, one) for name, one in pairs if one]

    @classmethod
    def _groups(cls) -> list[tuple[Any, ...]]:
        return [(f.name, *f.metadata["group"]) for f in fields(cls) if "group" in f.metadata]

    @classmethod
    def declared(cls) -> dict[str, Option]:
        """Every option by its keyword, those of the groups too."""
        found = {keyword: one._replace(panel=cls.panel) for _, keyword, one in cls._options()}
        for _, kind, without in reversed(cls._groups()):
            found |= _but(kind.declared(), without)
        return found

    @classmethod
    def parse(cls, keywords: Mapping[str, Any]) -> Self:
        """Make it from the keywords that it declares, and ignore any others."""
        values = {name: kind.parse(_but(keywords, out)) for name, kind, out in cls._groups()}
        given = set()
        for name, keyword, declared in cls._options():
            if (value := keywords.get(keyword, declared.unset)) is not declared.unset:
                values[name] = value
                given |= {name} if declared.is_open else set()
        return cls(**values, given=frozenset(given))

    def unless_given(self, **values: Any) -> Self:
        """With these values for the open options that the user did not set."""
        return replace(self, **_but(values, self.given))

    def as_keywords(self, without: Collection[str] = ()) -> dict[str, Any]:
        """The inverse of `parse`."""
        found = {keyword: getattr(self, name) for name, keyword, _ in self._options()}
        for name, _, unwanted in self._groups():
            found |= getattr(self, name).as_keywords(unwanted)
        return _but(found, without)


def _but(named: Mapping[str, Any], unwanted: Collection[str]) -> dict[str, Any]:
    return {name: value for name, value in named.items() if name not in unwanted}


def flag_of(keyword: str) -> str:
    return f"--{keyword.replace('_', '-')}"


def documented(doc: str | None, declared: Mapping[str, Option]) -> str:
    """A docstring with a numpydoc section on the options."""
    summary, heading, rest = inspect.cleandoc(doc or "").partition("\n\nAttributes\n")
    lines = [summary, "", "Parameters", "----------"]
    for name, each in declared.items():
        default = "required" if each.default is REQUIRED else f"default={each.default!r}"
        default = "optional" if each.is_open else default
        lines += [f"{name} : {default}", f"    {each.help}"]
    return "\n".join(lines) + heading + rest
