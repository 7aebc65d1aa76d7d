"""Fetches files from Hugging Face, and says in plain words why one did not arrive."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath

from polyfuse.core import DataError


@dataclass(frozen=True)
class HubFile:
    """A file in a repository. With no revision, it is that of the main branch."""

    repository: str
    file: str
    revision: str | None

    def __str__(self) -> str:
        name = "/".join(filter(None, (self.repository, self.file)))
        return f"{name}@{self.revision}" if self.revision else name

    def fetch(self, download: bool) -> Path:
        """Return the file's place in the hub's cache."""
        import huggingface_hub as hub

        with self._explained():
            cached = hub.try_to_load_from_cache(self.repository, self.file, revision=self.revision)
            if isinstance(cached, str):
                return Path(cached)
            if download:
                return Path(hub.hf_hub_download(self.repository, self.file, revision=self.revision))
        raise DataError(
            f"The encoder {self} is not here. Give its name or an .onnx file with --encoder."
        )

    def pinned(self, download: bool) -> "HubFile":
        """Return the same file at its commit, which stays put when a branch moves."""
        named = self if self.file else replace(self, file=self._only_onnx_file(download))
        # The cache keeps each file as COMMIT/FILE.
        commit = named.fetch(download).parents[named.file.count("/")].name
        return replace(named, revision=commit)

    def beside(self, name: str) -> "HubFile":
        return replace(self, file=str(PurePosixPath(self.file).parent / name))

    def _only_onnx_file(self, download: bool) -> str:
        import huggingface_hub as hub

        with self._explained():
            files = hub.list_repo_files(self.repository, revision=self.revision) if download else []
        found = [file for file in files if file.endswith(".onnx")]
        if len(found) != 1:
            choices = f": {', '.join(found[:8])}" if found else ""
            raise DataError(f"Name one ONNX file, as {self.repository}/FILE.onnx{choices}.")
        return found[0]

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # The hub's errors and its HTTP client's share no base.
            raise DataError(
                f"The encoder {self} could not be downloaded: {_reason(error)}, "
                "or give an .onnx file with --encoder."
            ) from error


def _reason(error: BaseException) -> str:
    """Return the cause of a failed download, and what to do about it."""
    from huggingface_hub import errors

    # The client reports several kinds of failure as a file missing from its cache.
    if isinstance(error, errors.LocalEntryNotFoundError) and error.__cause__:
        error = error.__cause__
    reasons = {
        errors.OfflineModeIsEnabled: "downloads are switched off. Unset HF_HUB_OFFLINE",
        errors.HFValidationError: "no repository can have that name. Check it",
        errors.GatedRepoError: "its owner has terms. Accept them on its page and set HF_TOKEN",
        errors.RepositoryNotFoundError: (
            "there is no such repository, or it is private. Check the name and HF_TOKEN"
        ),
        errors.RevisionNotFoundError: "the repository has no such revision. Check it",
        errors.EntryNotFoundError: "the repository has no such file. Check the name",
    }
    for kind, reason in reasons.items():
        if isinstance(error, kind):
            return reason
    status = getattr(getattr(error, "response", None), "status_code", None)
    if status in (401, 403):
        return f"the hub or a proxy refused access (HTTP {status}). Check HF_TOKEN and the proxy"
    if status:
        return f"the hub or a proxy answered with an error (HTTP {status}). Try again later"
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename} cannot be written ({error.strerror}). Point HF_HOME elsewhere"
    while cause := error.__cause__ or error.__context__:  # The first error is the plainest.
        error = cause
    detail = " ".join(str(error).split()) or type(error).__name__
    return f"the transfer failed ({detail:.200}). Check the network and the free disk space"
