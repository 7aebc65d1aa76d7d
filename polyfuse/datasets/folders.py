"""Folders of `LABEL/[SESSION/]recordings`."""

import logging
from collections.abc import Iterator
from pathlib import Path

from polyfuse.core.errors import DataError, listing
from polyfuse.datasets.samples import Sample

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
    if any_file:
        paths = [path for path in paths if path.parent != root] or paths  # Such as a README.
    if loose := [path.name for path in paths if path.parent == root]:
        raise DataError(
            f"{root} has recordings with no speaker: {listing(loose, most=3)}. "
            "Put each speaker's recordings in a folder named after them."
        )
    folders = [path.relative_to(root).parts[:-1] for path in paths]
    if empty := {e.name for e in visible(root) if e.is_dir()} - {parts[0] for parts in folders}:
        log.warning("Left out, with no recordings: %s in %s.", listing(sorted(empty)), root)
    both = zip(paths, folders, strict=True)
    return [Sample(path, parts[0], "".join(parts[1:2])) for path, parts in both]


def files_under(
    folder: Path, any_file: bool, above: frozenset[Path] = frozenset()
) -> Iterator[Path]:
    """Yield the recordings, or all files, in order, following links but not their loops."""
    if (real := folder.resolve()) in above:
        return
    for path in visible(folder):
        if path.is_dir():
            yield from files_under(path, any_file, above | {real})
        elif any_file or path.suffix.lower() in AUDIO_SUFFIXES:
            yield path


def visible(folder: Path) -> list[Path]:
    try:
        paths = sorted(folder.iterdir())
    except OSError as error:
        raise DataError(f"Cannot list {folder}: {error.strerror}.") from None
    return [path for path in paths if not path.name.startswith((".", "__MACOSX"))]
