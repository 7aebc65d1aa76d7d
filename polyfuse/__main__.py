import sys


def main() -> None:
    try:
        from polyfuse import cli
    except KeyboardInterrupt:  # From here on, the command line sees to Ctrl-C.
        sys.exit(130)
    cli.main()


if __name__ == "__main__":
    main()
