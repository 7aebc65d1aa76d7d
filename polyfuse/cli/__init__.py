"""The command line: each command parses its arguments, calls one workflow and prints."""

import io
import logging
import sys

import typer

import polyfuse
from polyfuse.cli import browsing, learning, measuring, recognising, reporting, searching
from polyfuse.report.output import plain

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
    log = logging.getLogger("polyfuse")
    log.addHandler(_PlainHandler())
    log.setLevel(logging.INFO)
    try:
        app(prog_name="polyfuse")
    except polyfuse.PolyfuseError as error:
        log.error("%s", error)
        sys.exit(error.exit_status)


class _PlainHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        level = f"{record.levelname.title()}: " if record.levelno > logging.INFO else ""
        # Looked up each time, since a progress bar swaps it to keep lines above itself.
        print(level + plain(record.getMessage()), file=sys.stderr)
