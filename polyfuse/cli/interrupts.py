"""Makes Ctrl-C prompt and quiet, whatever the program is in the middle of."""

import os
import signal
import socket
import sys
import threading
import time

STATUS = 128 + signal.SIGINT

# Time to tidy up. Stopping without is safe too: the store rolls back, and workers follow us out.
_GRACE_SECONDS = 1


def watch() -> threading.Event:
    """Return an event that Ctrl-C sets, shortly before the process is ended for it.

    Python raises KeyboardInterrupt only between calls into C, and one call can take minutes.
    """
    pressed = threading.Event()
    heard, told = socket.socketpair()

    def interrupt(*_: object) -> None:
        pressed.set()
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # A second one would break the tidying up.
        sys.unraisablehook = lambda _: None
        threading.excepthook = lambda _: None
        raise KeyboardInterrupt

    def wait() -> None:
        with heard, told:
            while heard.recv(1)[0] != signal.SIGINT:
                pass
            time.sleep(_GRACE_SECONDS)
            if os.isatty(2):
                os.write(2, b"\x1b[?25h\n")  # A progress bar hides the cursor.
            os._exit(STATUS)

    if signal.getsignal(signal.SIGINT) is not signal.SIG_IGN:
        told.setblocking(False)
        signal.set_wakeup_fd(told.fileno())
        signal.signal(signal.SIGINT, interrupt)
        threading.Thread(target=wait, daemon=True).start()
    # The process that tidies up after the workers inherits this, and would complain of its work.
    sys.warnoptions.append("ignore:resource_tracker")
    return pressed
