"""A model as plain data. Parts are found again by registered name, never by import path."""

from dataclasses import asdict
from typing import Any

import msgspec
import numpy as np

from polyfuse.core.components import Component
from polyfuse.core.errors import DataError, PluginError
from polyfuse.core.frames import TrainingData
from polyfuse.core.fusion import Fusion
from polyfuse.core.members import Member
from polyfuse.core.model import Model
from polyfuse.core.parts import C_co, Encoder, Pair, Part, find_part, load_component, view_part
from polyfuse.core.registry import Registry
from polyfuse.core.syntax import Choice
from polyfuse.core.views import TableView
from polyfuse.storage import model_validation as shapes
from polyfuse.storage.state import pack, unpack

FORMAT = 1


def require_restorable(model: Model) -> None:
    """Refuse to store what would be taken for damage when it is read."""
    for verifier in filter(None, (model.verifier, model.guest_verifier)):
        try:
            found = msgspec.convert(asdict(verifier), shapes.VerifierShape)
            found.restored(len(model.members), len(model.classes))
        except ValueError as error:
            raise DataError(
                f"The members' scores are too extreme to calibrate ({error}). Rescale the features."
            ) from None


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
        "spot_verifier": model.guest_verifier and asdict(model.guest_verifier),
    }


def restore_model(data: dict[str, Any], registry: Registry, encoder: Encoder = None) -> Model:
    """Raises ValueError if the data is not that of a model."""
    found = msgspec.convert(data, shapes.ModelShape)
    classes = found.classes
    combiner = _restore_part(registry, "combiner", found.combiner)
    shape = len(found.members), len(classes)
    return Model(
        recipe=found.recipe,
        members=tuple(_restore_member(registry, each, classes, encoder) for each in found.members),
        member_thresholds=tuple(member.threshold for member in found.members),
        fusion=Fusion(combiner, _restore_fit(combiner, found.fitted)),
        threshold=found.threshold,
        verifier=found.verifier.restored(*shape),
        guest_verifier=found.spot_verifier.restored(*shape) if found.spot_verifier else None,
    )


def describe_fit(part: Part[Component], component: Component) -> dict[str, Any]:
    """Return a component's fitted state as the store will give it back."""
    with part.blamed():
        return {"version": component.state_version, "state": unpack(pack(component.state()))}


def fitted_state(pair: Pair, data: TrainingData) -> dict[str, Any]:
    """Fit a member. It is here so that the workers which do it need not import SQLAlchemy."""
    return describe_fit(pair.classifier, Member.train(pair, data).classifier)


def restore_fit(part: Part[C_co], fitted: dict[str, Any]) -> C_co:
    with part.blamed():
        return _restore_fit(part, msgspec.convert(fitted, shapes.FitShape))


def _restore_fit(part: Part[C_co], fitted: shapes.FitShape) -> C_co:
    component = part.new()
    taken = {name for name in dir(component) if not name.endswith("_")}
    for key in fitted.state:
        if key in taken or key.startswith("_"):
            raise ValueError(f"the state of {part.name} would replace its own '{key}'")
    with part.blamed():
        return component.restore(fitted.state, fitted.version)


def _describe_part(part: Part[Component]) -> dict[str, Any]:
    # Every setting is kept, so that a later change of default cannot alter the model.
    package = None if part.component is TableView else part.entry.package
    return {"name": part.entry.spec.name, "package": package, "settings": part.arguments}


def _restore_part(
    registry: Registry, kind: str, data: shapes.PartShape, encoder: Encoder = None
) -> Part[Any]:
    if data.package is None and kind == "extractor":
        view = msgspec.convert(data.settings, TableView)
        return view_part(view.table, view.columns, view.labels)
    if data.name not in registry.names(kind):
        raise PluginError(
            f"This model needs the {kind} '{data.name}' from the package {data.package}. "
            "Install that package, or see its error in `polyfuse plugins`."
        )
    former = load_component(registry.find(kind, data.name)).former_settings
    return find_part(registry, kind, Choice(data.name, {**former, **data.settings}), encoder, False)


def _restore_member(
    registry: Registry, data: shapes.MemberShape, classes: tuple[str, ...], encoder: Encoder
) -> Member:
    pair = Pair(
        _restore_part(registry, "classifier", data.classifier),
        _restore_part(registry, "extractor", data.feature, encoder),
    )
    classifier = _restore_fit(pair.classifier, data.fitted)
    with pair.classifier.blamed():
        per_class = classifier.per_class * classifier.can_enroll()
        state = classifier.state()
    for name in per_class:
        if np.shape(state.get(name, 0))[:1] != (len(classes),):
            raise ValueError(f"{name} of {pair.name} lacks a row for each class")
    return Member(pair, classifier, classes)
