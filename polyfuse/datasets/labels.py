"""Tells a table's classes from slips of the keyboard and from marks of a missing label."""

import logging
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from pathlib import Path
from statistics import median

from polyfuse.core.errors import DataError, listing
from polyfuse.datasets.text import TextFile, normal, read_blocks

log = logging.getLogger(__name__)

#: Lists, one a line, labels that are classes however they look.
CLASSES_FILE = "classes.txt"

# Marks of a missing value that also name real classes, such as a region or a severity.
_WORDS = {"na", "none", "null"}
_MARKS = {*_WORDS, "n/a", "#n/a", "<na>", "nan", "?"}
# Beside answers such as these, NA is no region.
_ANSWERS = {"TRUE", "FALSE", "YES", "NO", "POS", "NEG", "POSITIVE", "NEGATIVE"}
# A label is rare beside one that has this many times its rows.
_RARE = 4
# With this many letters in both cases, the classes are an alphabet.
_ALPHABET = 10


def require_clear_labels(folder: Path, labels: Iterable[str]) -> None:
    """Refuse training labels that may be no class, unless the folder lists them as classes."""
    counts = Counter(labels)
    marks = [label for label in counts if label.lower() in _MARKS]
    twins = _twins(counts)
    if not (marks or twins):
        return
    listed = _listed_classes(folder)
    remedy = f"If it is a class, put it on a line of {folder / CLASSES_FILE}."
    for label in (label for label in marks if label not in listed):
        rows = f"{folder} has the label '{label}' in {counts[label]:,} of its rows"
        if not _is_like_the_rest(label, counts):
            raise DataError(f"{rows}. If it means missing, label them or remove them. {remedy}")
        log.warning("%s, and it is taken for a class. If it means missing, remove them.", rows)
    for label, common in ((label, twins[label]) for label in twins if label not in listed):
        both = (
            f"{folder} has the label '{label}' in {counts[label]:,} of its rows, "
            f"and '{common}' in {counts[common]:,}"
        )
        if counts[label] * _RARE <= counts[common]:
            raise DataError(f"{both}. If it is a slip, correct it. {remedy}")
        if len(label) > 1:
            log.warning("%s. They are taken for two classes.", both)


def require_spelt_as_classes(
    file: TextFile, said: Collection[str], classes: Collection[str]
) -> None:
    """Refuse a view's labels that miss a class only by their spelling: they would never count."""
    spellings = {_loosely(name): name for name in classes}
    if slips := sorted(
        label for label in said if label not in classes and _loosely(label) in spellings
    ):
        pairs = (f"'{label}' for '{spellings[_loosely(label)]}'" for label in slips)
        raise DataError(f"{file} has {listing(pairs, most=3)}. Spell them as the classes are.")


def _loosely(label: str) -> str:
    return " ".join(label.casefold().removesuffix(".0").split())


def _twins(counts: Counter[str]) -> dict[str, str]:
    """Return, for each label that is spelt nearly as a commoner one is, that other label."""
    spellings = defaultdict(list)
    for label, _ in counts.most_common():
        spellings[_loosely(label)].append(label)
    twins = {label: common for common, *rest in spellings.values() for label in rest}
    if sum(len(label) == 1 for label in twins) >= _ALPHABET:
        return {label: common for label, common in twins.items() if len(label) > 1}
    return twins


def _is_like_the_rest(label: str, counts: Counter[str]) -> bool:
    """Say whether a word is written as the other classes are, and is about as common."""
    rest = [other for other in counts if other != label]
    if label.lower() not in _WORDS or len(rest) < 2 or _ANSWERS.issuperset(rest):
        return False
    is_rare = counts[label] * _RARE <= median(counts[other] for other in rest)
    return not is_rare and all(_style(other) == _style(label) for other in rest)


def _style(label: str) -> tuple[bool, ...]:
    return label[0].islower(), label[0].isupper(), label.isupper(), len(label) > 1


def _listed_classes(folder: Path) -> set[str]:
    if not (file := folder / CLASSES_FILE).exists():
        return set()
    return set(normal(line.strip() for line in "".join(read_blocks(file)).splitlines()))
