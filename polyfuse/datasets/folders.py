"""Folders of `LABEL/[SESSION/]recordings`."""

import logging
import os
import unicodedata
from collections.abc import Iterator
from pathlib import Path

from polyfuse.core.errors import DataError, listing
from polyfuse.datasets.nouns import OF_AUDIO, OF_FILES
from polyfuse.datasets.samples import Sample, as_text

log = logging.getLogger(__name__)

_EXTENSIONS = """
    3gp aac ac3 aif aifc aiff amr ape au caf flac m4a m4b mka mkv mov mp2 mp3 mp4 oga ogg opus
    sph spx w64 wav wave weba webm wma wv
"""
AUDIO_SUFFIXES = frozenset(f".{extension}" for extension in _EXTENSIONS.split())


def folder_samples(root: Path, any_file: bool = False) -> list[Sample]:
    """Label each recording by its first folder, and take its second for the session."""
    if not (paths := list(files_under(root, any_file))):
        return []
    nouns = OF_FILES if any_file else OF_AUDIO
    if any_file:
        paths = [path for path in paths if path.parent != root] or paths  # Such as a README.
    if loose := [path.name for path in paths if path.parent == root]:
        raise DataError(
            f"{root} has {nouns.sample}s with no {nouns.label}: {listing(loose, most=3)}. "
            f"Put each {nouns.label}'s {nouns.sample}s in a folder of that name."
        )
    folders = [path.relative_to(root).parts[:-1] for path in paths]
    if empty := {e.name for e in visible(root) if e.is_dir()} - {parts[0] for parts in folders}:
        log.warning("Left out, with no %ss: %s in %s.", nouns.sample, listing(sorted(empty)), root)
    both = zip(paths, folders, strict=True)
    return [Sample(path, parts[0], _session(parts)) for path, parts in both]


def _session(folders: tuple[str, ...]) -> str:
    return unicodedata.normalize("NFC", as_text("".join(folders[1:2])))


def files_under(root: Path, any_file: bool) -> Iterator[Path]:
    """Yield the recordings, or all files, in order, following links but not their loops."""
    above = {root.resolve(), *root.resolve().parents, *root.absolute().parents}
    # Two speakers' links to one folder are both followed, so that the clash is reported.
    found = [path for entry in visible(root) for path in _walk(entry, set(above))]
    wanted = [path for path in found if any_file or path.suffix.lower() in AUDIO_SUFFIXES]
    lost = {path for path in found if not os.path.exists(path)}  # noqa: PTH110 - Path may raise
    if lost:
        names = listing(map(as_text, sorted(lost)), most=3)
        log.warning("Left out, as links that lead nowhere: %s.", names)
    return (path for path in wanted if path not in lost)


def _walk(path: Path, entered: set[Path]) -> Iterator[Path]:
    if not os.path.isdir(path):  # noqa: PTH112 - Path may raise
        yield path
    elif (real := path.resolve()) not in entered:
        entered.add(real)
        for entry in visible(path):
            yield from _walk(entry, entered)


def visible(folder: Path) -> list[Path]:
    try:
        paths = sorted(folder.iterdir())
    except OSError as error:
        raise DataError(f"Cannot list {folder}: {error.strerror}.") from None
    return [path for path in paths if not path.name.startswith((".", "__MACOSX"))]
