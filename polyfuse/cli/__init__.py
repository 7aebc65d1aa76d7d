"""The command line: each command parses its arguments, calls one workflow and prints."""

import errno
import io
import logging
import os
import sys

import typer

import polyfuse
from polyfuse.cli import (
    browsing,
    interrupts,
    learning,
    measuring,
    recognising,
    reporting,
    searching,
)
from polyfuse.core.threads import ONE_THREAD
from polyfuse.report.output import plain

_OUTSIDE_CAUSES = (errno.ENOSPC, errno.EDQUOT, errno.EACCES, errno.ENAMETOOLONG, errno.EPIPE)

app = typer.Typer(
    help="Combine classifiers built on different features of the same sample.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
for commands in (learning, recognising, measuring, searching, reporting, browsing):
    app.add_typer(commands.app)


def main() -> None:
    """Run a command, and turn an expected failure into one line and an exit status."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # Not every terminal has every letter.
    os.environ.update(ONE_THREAD)  # We share out the cores ourselves.
    log = logging.getLogger("polyfuse")
    log.addHandler(_PlainHandler())
    log.setLevel(logging.INFO)
    logging.getLogger("distributed.client").disabled = True  # We report what goes wrong in Dask.
    interrupted = interrupts.watch()
    try:
        try:
            app(prog_name="polyfuse")
        finally:
            sys.stdout.flush()
    except BaseException as error:
        # Libraries turn a KeyboardInterrupt into errors of their own.
        sys.exit(interrupts.STATUS if interrupted.is_set() else _reported(error, log))


def _reported(error: BaseException, log: logging.Logger) -> int:
    if isinstance(error, polyfuse.PolyfuseError):
        log.error("%s", error)
        return error.exit_status
    if not isinstance(error, OSError) or error.errno not in _OUTSIDE_CAUSES:
        raise error
    if error.errno != errno.EPIPE:
        log.error("Cannot use %s: %s.", error.filename or "the output", error.strerror)
    # What is still waiting to be written would fail again at exit.
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    return 1


class _PlainHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        level = f"{record.levelname.title()}: " if record.levelno > logging.INFO else ""
        # Looked up each time, since a progress bar swaps it to keep lines above itself.
        print(level + plain(record.getMessage()), file=sys.stderr)
