"""How an option is declared, and how it becomes a keyword."""

import inspect
from collections.abc import Callable, Collection, Mapping
from dataclasses import MISSING, dataclass, field, fields
from functools import partial, wraps
from typing import Any, ClassVar, NamedTuple, Self, TypeVar, dataclass_transform

from dask_sk.options import checks

R = TypeVar("R")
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


def option(default: Any, *details: Any, **more: Any) -> Any:
    """A field that users set, from the arguments of `Option`. A default of None is not checked."""
    metadata = {"option": Option(default, *details, **more)}
    return field(default=MISSING if default is REQUIRED else default, metadata=metadata)


def switch(default: bool | None, help: str, strict: bool = False) -> Any:
    check = checks.true_or_false if strict else lambda _, value: bool(value)
    return option(default, help, check=check, flag_type=bool)


def whole(default: int | None, help: str, least: int = 1, most: int | None = None) -> Any:
    return option(default, help, "N", partial(checks.whole_number, least=least, most=most), int)


def one_of(default: Any, help: str, allowed: Collection[str]) -> Any:
    check = partial(checks.choice, allowed=allowed)
    return option(default, f"{help}: {', '.join(allowed)}.", "NAME", check)


def group(kind: type["Options"], *, without: Collection[str] = ()) -> Any:
    """A field that holds other options. Those in ``without`` keep their defaults."""
    return field(default_factory=kind, metadata={"group": (kind, without)})


@dataclass_transform(frozen_default=True, kw_only_default=True)
class Options:
    """A subclass is a frozen dataclass, whose options are checked as it is made."""

    __dataclass_fields__: ClassVar[dict[str, Any]]
    panel: ClassVar[str | None] = None  # their heading in --help
    named_as_flags: ClassVar[bool] = False  # in messages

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
    def parse(cls, given: Mapping[str, Any]) -> Self:
        """From those of these keywords that it declares."""
        groups = {name: kind.parse(_but(given, without)) for name, kind, without in cls._groups()}
        values = {name: given[keyword] for name, keyword, _ in cls._options() if keyword in given}
        return cls(**groups, **values)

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


def keyword_parameters(declared: Mapping[str, Option]) -> list[inspect.Parameter]:
    kind = inspect.Parameter.KEYWORD_ONLY
    return [inspect.Parameter(name, kind, default=each.default) for name, each in declared.items()]


def documented(doc: str | None, declared: Mapping[str, Option]) -> str:
    """A docstring with a numpydoc section on the options."""
    summary, heading, rest = inspect.cleandoc(doc or "").partition("\n\nAttributes\n")
    lines = [summary, "", "Parameters", "----------"]
    for name, each in declared.items():
        default = "required" if each.default is REQUIRED else f"default={each.default!r}"
        lines += [f"{name} : {default}", f"    {each.help}"]
    return "\n".join(lines) + heading + rest


def takes(kind: type[Options], call: Any = None) -> Callable[[Callable[..., R]], Callable[..., R]]:
    """Turn a function's parameter ``options``, and any before it, into a keyword for each option.

    ``call(function, options, *arguments)`` supplies those before it.
    """

    def decorate(function: Callable[..., R]) -> Callable[..., R]:
        inner, declared = inspect.signature(function), kind.declared()
        after = list(inner.parameters.values())[list(inner.parameters).index("options") + 1 :]
        signature = inner.replace(parameters=[*after, *keyword_parameters(declared)])

        @wraps(function)
        def public(*arguments: Any, **keywords: Any) -> R:
            bound = signature.bind(*arguments, **keywords)
            run = partial(call, function) if call else function
            return run(kind.parse(bound.kwargs), *bound.args)

        public.__signature__ = signature  # type: ignore[attr-defined]
        public.__doc__ = documented(function.__doc__, declared) if declared else function.__doc__
        return public

    return decorate
