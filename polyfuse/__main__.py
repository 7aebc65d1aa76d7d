import gc
import sys


def main() -> None:
    # Looking for garbage among the libraries' objects would be a fifth of a short command's time.
    gc.set_threshold(100_000)
    try:
        from polyfuse import cli

        cli.main()
    except KeyboardInterrupt:  # Once it has started, the command line sees to Ctrl-C.
        sys.exit(130)
    finally:
        gc.freeze()


if __name__ == "__main__":
    main()
