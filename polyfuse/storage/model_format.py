"""A model as plain data. Parts are found again by registered name, never by import path."""

from dataclasses import asdict
from typing import Any

import msgspec

from polyfuse.core.components import Component
from polyfuse.core.errors import PluginError
from polyfuse.core.fusion import Fusion
from polyfuse.core.members import Member
from polyfuse.core.model import Model
from polyfuse.core.parts import C_co, Pair, Part, find_part, view_part
from polyfuse.core.recipe import Recipe
from polyfuse.core.registry import Registry
from polyfuse.core.syntax import Choice
from polyfuse.core.verification.calibration import Calibration
from polyfuse.core.verification.normalisation import Normaliser
from polyfuse.core.verification.verifier import Impostors, Verifier
from polyfuse.core.views import TableView
from polyfuse.storage.state import pack, unpack

FORMAT = 1


def describe_model(model: Model) -> dict[str, Any]:
    members = [
        {
            "classifier": _describe_part(member.pair.classifier),
            "feature": _describe_part(member.pair.feature),
            "fitted": describe_fit(member.pair.classifier, member.classifier),
            "threshold": threshold,
        }
        for member, threshold in zip(model.members, model.member_thresholds, strict=True)
    ]
    return {
        "format": FORMAT,
        "recipe": msgspec.to_builtins(model.recipe),
        "classes": model.classes,
        "members": members,
        "combiner": _describe_part(model.fusion.part),
        "fitted": describe_fit(model.fusion.part, model.fusion.combiner),
        "threshold": model.threshold,
        "verifier": asdict(model.verifier),
        "spot_verifier": model.spot_verifier and asdict(model.spot_verifier),
    }


def restore_model(data: dict[str, Any], registry: Registry) -> Model:
    classes = tuple(data["classes"])
    combiner = _restore_part(registry, "combiner", data["combiner"])
    return Model(
        recipe=msgspec.convert(data["recipe"], Recipe),
        members=tuple(_restore_member(registry, member, classes) for member in data["members"]),
        member_thresholds=tuple(member["threshold"] for member in data["members"]),
        fusion=Fusion(combiner, restore_fit(combiner, data["fitted"])),
        threshold=data["threshold"],
        verifier=_restore_verifier(data["verifier"]),
        spot_verifier=data["spot_verifier"] and _restore_verifier(data["spot_verifier"]),
    )


def describe_fit(part: Part[Component], component: Component) -> dict[str, Any]:
    """Return a component's fitted state as the store will give it back."""
    with part.blamed():
        return {"version": component.state_version, "state": unpack(pack(component.state()))}


def restore_fit(part: Part[C_co], fitted: dict[str, Any]) -> C_co:
    with part.blamed():
        return part.new().restore(fitted["state"], fitted["version"])


def _describe_part(part: Part[Component]) -> dict[str, Any]:
    # Every setting is kept, so that a later change of default cannot alter the model.
    package = None if part.component is TableView else part.entry.package
    return {"name": part.entry.spec.name, "package": package, "settings": part.settings}


def _restore_part(registry: Registry, kind: str, data: dict[str, Any]) -> Part[Any]:
    if data["package"] is None:
        return view_part(**data["settings"])
    if data["name"] not in registry.names(kind):
        raise PluginError(
            f"This model needs the {kind} '{data['name']}' from the package {data['package']}. "
            "Install that package, or see its error in `polyfuse plugins`."
        )
    return find_part(registry, kind, Choice(data["name"], data["settings"]), download=False)


def _restore_verifier(data: dict[str, Any]) -> Verifier:
    return Verifier(
        Normaliser(**data["normaliser"]),
        Calibration(**data["calibration"]),
        Impostors(**data["impostors"]),
        data["floor"],
    )


def _restore_member(registry: Registry, data: dict[str, Any], classes: tuple[str, ...]) -> Member:
    pair = Pair(
        _restore_part(registry, "classifier", data["classifier"]),
        _restore_part(registry, "extractor", data["feature"]),
    )
    return Member(pair, restore_fit(pair.classifier, data["fitted"]), classes)
