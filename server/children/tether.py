"""Ties a child process to its parent."""

import os
import threading


def exit_with_parent() -> None:
    """The parent holds our standard input, which closes however the parent ends."""

    def watch() -> None:
        while os.read(0, 1):
            pass
        os._exit(0)

    threading.Thread(target=watch, daemon=True).start()
