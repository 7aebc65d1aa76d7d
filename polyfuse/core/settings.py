"""Reads a component's settings from its signature, and checks values against them."""

import inspect
from dataclasses import dataclass
from typing import Any

import msgspec

from polyfuse.core.components import Component
from polyfuse.core.errors import UsageError, suggestion
from polyfuse.core.syntax import Choice, show_value

REQUIRED = inspect.Parameter.empty


def between(low: float, high: float) -> msgspec.Meta:
    """Limit a numeric setting, as in `order: Annotated[int, between(1, 64)] = 20`."""
    return msgspec.Meta(ge=low, le=high)


@dataclass(frozen=True)
class Setting:
    """One argument of a component's constructor."""

    type: Any
    default: Any

    def accepts(self) -> str:
        """Describe the values that the setting takes."""
        return _describe(msgspec.inspect.type_info(self.type))


def declared(component: type) -> dict[str, Setting]:
    """Return a component's settings by name."""
    return {
        name: Setting(Any if p.annotation is p.empty else p.annotation, p.default)
        for name, p in inspect.signature(component, eval_str=True).parameters.items()
        if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)
    }


def offered(component: type[Component]) -> dict[str, Setting]:
    """Return the settings that are for users."""
    return {k: v for k, v in declared(component).items() if k not in component.hidden_settings}


def resolve(component: type[Component], choice: Choice) -> dict[str, Any]:
    """Return every setting's value: the checked choice, else the default."""
    known = declared(component)
    for key in choice.settings.keys() - known.keys():
        advice = suggestion(typed(key), map(typed, offered(component)))
        raise UsageError(f"{choice.name} has no setting '{typed(key)}'. {advice}")
    return {key: _value(choice, key, setting) for key, setting in known.items()}


def _value(choice: Choice, key: str, setting: Setting) -> Any:
    if key not in choice.settings:
        if setting.default is REQUIRED:
            raise UsageError(f"{choice.name} needs a setting: {choice.name}({typed(key)}=...).")
        return setting.default
    try:
        return msgspec.convert(choice.settings[key], setting.type)
    except msgspec.ValidationError:
        given = f"{typed(key)}={show_value(choice.settings[key])}"
        raise UsageError(f"{choice.name} cannot take {given}. Give {setting.accepts()}.") from None


def typed(key: str) -> str:
    """Spell a setting as it is typed on the command line."""
    return key.replace("_", "-")


def _describe(info: msgspec.inspect.Type) -> str:
    kinds = msgspec.inspect
    match info:
        case kinds.UnionType():
            return ", or ".join(map(_describe, info.types))
        case kinds.LiteralType():
            return " or ".join(map(str, info.values))
        case kinds.ListType() | kinds.VarTupleType():
            return f"a list such as [a,b], each {_describe(info.item_type)}"
        case kinds.IntType() | kinds.FloatType():
            noun = "a whole number" if isinstance(info, kinds.IntType) else "a number"
            return noun if info.ge is None else f"{noun} from {info.ge} to {info.le}"
    words = {kinds.BoolType: "true or false", kinds.NoneType: "none", kinds.StrType: "text"}
    return words.get(type(info), "a value of its type")
