"""Errors meant for users: one line that names the cause and the remedy."""

from collections.abc import Iterable
from difflib import get_close_matches


class PolyfuseError(Exception):
    """The base of every error that polyfuse raises on purpose."""

    exit_status = 1


class UsageError(PolyfuseError):
    """The call is wrong: an unknown name, a bad setting, options that clash."""

    exit_status = 2


class DataError(PolyfuseError):
    """A file or a dataset is at fault."""


class PluginError(PolyfuseError):
    """A plugin failed to load, raised an exception or broke its contract."""


class StoreError(PolyfuseError):
    """The store cannot be used, or lacks what was asked for."""


def listing(names: Iterable[str], most: int = 8) -> str:
    """Join names for a message, which stays short however many there are."""
    names = list(names)
    shown = ", ".join(names[:most])
    return shown if len(names) <= most else f"{shown} and {len(names) - most} more"


def suggestion(name: str, known: Iterable[str]) -> str:
    """Say what to type in place of an unknown name."""
    known = sorted(known)
    if close := get_close_matches(name, known, n=1):
        return f"Did you mean '{close[0]}'?"
    return f"Choose from: {listing(known, most=24)}." if known else "There are none."
