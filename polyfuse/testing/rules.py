"""How a broken rule is reported, and the rules that several kinds of part share."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, TypeVar

import joblib
import numpy as np

from polyfuse.core.arrays import Floats, Ints
from polyfuse.core.components import Classifier, Combiner, Component, Extractor
from polyfuse.core.errors import PolyfuseError
from polyfuse.core.hooks import Spec
from polyfuse.core.parts import C_co, Encoder, Part, find_part, located
from polyfuse.core.registry import Entry, Registry, describe
from polyfuse.core.settings import resolve
from polyfuse.core.syntax import Choice, parse_choice
from polyfuse.storage.model_format import describe_fit, restore_fit

Fitted = TypeVar("Fitted", Classifier, Combiner)

_BASES = {base.__name__.lower(): base for base in (Extractor, Classifier, Combiner)}

_SEEDED = "Take all randomness from data.rng()."
_STORABLE = (
    "Keep all that was learnt in attributes that end in _, as JSON values or numeric arrays."
)
_INDEPENDENT = "Treat each sample alone: use nothing from the rest of the batch."


@contextmanager
def rule(remedy: str) -> Iterator[None]:
    """Report whatever goes wrong inside as a broken rule, followed by its remedy."""
    try:
        yield
    except PolyfuseError as error:
        raise AssertionError(f"{str(error).rstrip('.')}. {remedy}") from error
    except AssertionError:
        raise  # An inner rule knows the remedy better.
    except Exception as error:
        raise AssertionError(f"{describe(error).rstrip('.')}. {remedy}") from error


def require(part: Part[Component], holds: object, fault: str) -> None:
    """Blame the part unless something holds. Unlike `assert`, this survives `python -O`."""
    if not holds:
        raise part.fault(fault)


def require_same(part: Part[Component], first: Floats, second: Floats, fault: str) -> None:
    """Compare to within float32's rounding, which varies with the size of a batch."""
    slack = 1e-4 * float(np.abs(first).max(initial=0))
    same = first.shape == second.shape and np.allclose(first, second, rtol=1e-4, atol=slack)
    require(part, same, fault)


def require_skill(part: Part[Component], values: Floats, truth: Ints, fault: str) -> None:
    """Require that a row's highest value names its class more often than a constant guess."""
    guess = np.bincount(truth).max() / len(truth)
    require(part, (values.argmax(axis=1) == truth).mean() > guess + (1 - guess) / 4, fault)


@contextmanager
def untouched(part: Part[Component], given: object) -> Iterator[None]:
    """Require that what a part is handed is the same afterwards."""
    before = joblib.hash(given)
    yield
    with rule("Other parts share those arrays: work on a copy."):
        require(part, joblib.hash(given) == before, "changed its input")


def fitted(part: Part[Fitted], data: Any) -> Fitted:
    """Fit a new classifier or combiner."""
    component = part.new()
    with untouched(part, data), part.blamed():
        returned = component.fit(data)
    with rule("End fit with `return self`."):
        require(part, returned is component, "returned something else from fit")
    return component


def check_repeatable(
    part: Part[Fitted], component: Fitted, data: Any, answer: Callable[[Fitted], Floats]
) -> None:
    """Require the same answers after fitting again, and after a trip through the store."""
    first = answer(component)
    with rule(_SEEDED):
        require_same(part, first, answer(fitted(part, data)), "differs between fits with one seed")
    with rule(_STORABLE):
        restored = restore_fit(part, describe_fit(part, component))
        require_same(part, first, answer(restored), "differs once it is stored and loaded")


def check_batches(part: Part[Component], samples: int, answer: Callable[[Ints], Floats]) -> None:
    """Require that samples get the same rows alone, among a few and among all."""
    every = np.arange(samples)
    whole = answer(every)
    few = every[:: -(-samples // 8)]
    with rule(_INDEPENDENT):
        for some in (few, every[: -(-samples // 2)], *few[:, None]):
            require_same(part, whole[some], answer(some), "answers differently in another batch")


def part_to_check(
    kind: str,
    target: type[C_co] | str,
    settings: Mapping[str, Any] | None,
    encoder: Encoder = None,
) -> Part[C_co]:
    """Find a registered part, or wrap a class that need not be registered."""
    base = _BASES[kind]
    with rule("It must load, and take its settings as arguments of its constructor."):
        if isinstance(target, str):
            typed = parse_choice(target)
            choice = Choice(typed.name, {**typed.settings, **(settings or {})})
            return find_part(Registry(), kind, choice, encoder, download=False)
        if not (isinstance(target, type) and issubclass(target, base)):
            raise AssertionError(f"Give a subclass of polyfuse.core.{base.__name__}, or a name.")
        name = target.__name__
        module = target.__module__
        entry = Entry(kind, Spec(name, "", f"{module}:{name}"), module, "")
        part = Part(entry, target, resolve(target, Choice(name, dict(settings or {}))))
        return located(part, encoder, download=False)
