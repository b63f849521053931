"""Loads the library. ROOT then takes over several signals, and Python's handlers are put back."""

import importlib
import signal
import threading


def load_library() -> None:
    handlers = {number: signal.getsignal(number) for number in signal.valid_signals()}
    importlib.import_module("unsmear._core")
    if threading.current_thread() is threading.main_thread():
        for number, handler in handlers.items():
            if callable(handler) and number != signal.SIGINT:
                signal.signal(number, handler)


load_library()
