"""Runs a job on a thread of its own, while the caller's shows progress and waits for Ctrl-C.

That also keeps the caller's thread-local modes of PyTorch, such as `no_grad`, out of a training.
"""

import os
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path
from typing import Any

from unsmear import _core
from unsmear._arguments import Arguments, checked_flag, checked_path
from unsmear._display import Display
from unsmear._host import Host
from unsmear._scratch import Scratch

# For these, None does not stand for a default.
_NEEDED = {"card", "events", "folder", "model", "samples", "shards", "simulation"}
_NEEDED |= {"bins", "expression", "slice_bins", "slice_expression", "weights"}


def decoded(text: bytes) -> str:
    return text.decode(errors="replace")


class Job:
    """One call of a job, with a temporary folder for the outputs that the user has not named."""

    def __init__(self, name: str, keywords: Mapping[str, Any]) -> None:
        self._name = name
        self._keywords = dict(keywords)
        self._display = Display(checked_flag("quiet", self._keywords.pop("quiet")))
        self.scratch: Scratch | None = None
        self._keeps_events = False
        self.text = ""
        needed = _NEEDED & keywords.keys()
        if name == "report":
            needed.discard("events")
        if "data" in keywords and "card" not in keywords:
            needed.add("data")
        if name in ("merge", "plugin", "xsec"):
            needed.add("output")
        for key in needed:
            if keywords[key] is None:
                raise TypeError(f"{name} needs {key}, which is None")
        for key in ("resume", "shard"):
            if keywords.get(key) and keywords.get("output") is None:
                raise _core.InputError(f"{key} needs an output to name its files after")

    @property
    def warnings(self) -> list[str]:
        return self._display.warnings

    def place(self, key: str, name: str) -> Path:
        """The output `key`, which is `name` in `scratch` where the user has given none."""
        if self._keywords.get(key) is None:
            self.scratch = self.scratch or Scratch()
            self._keywords[key] = self.scratch.path / name
        return Path(checked_path(key, self._keywords[key])).absolute()

    def keep_events(self) -> bool:
        """Without an output, the job's events stay in memory. Returns whether they will."""
        if self._keywords.get("output") is None:
            # The job's checkpoint still needs a place.
            self.place("output", "events")
            self._keeps_events = True
        return self._keeps_events

    def run(self) -> Any:
        """Returns the events that were kept, as `JobCall.take_output` does."""
        try:
            return self._run()
        except BaseException:
            # A notebook keeps the traceback, and with it this object.
            if self.scratch is not None:
                self.scratch.remove()
            raise

    def _run(self) -> Any:
        arguments = Arguments(self._name, self._keywords)
        call, host = arguments.call, Host()
        if self._keeps_events:
            call.keep_output()

        def work() -> bytes:
            with host.borrowed():
                text: bytes = getattr(_core, self._name)(arguments.options, call)
                return text

        thread = ThreadPoolExecutor(1, "unsmear")
        try:
            result = thread.submit(work)
            while not wait([result], timeout=0.1).done:
                self._show_messages(call)
                if progress := call.progress():
                    stage, done, total, detail = progress
                    self._display.progress(decoded(stage), done, total, decoded(detail))
            self._show_messages(call)
        finally:
            # After Ctrl-C this waits for the job to write its checkpoint.
            call.cancel()
            self._display.clear()
            thread.shutdown()
        self.text = decoded(result.result())
        return call.take_output()

    def _show_messages(self, call: _core.JobCall) -> None:
        for text, is_warning, output in call.take_messages():
            if is_warning:
                self._display.warn(decoded(text))
            elif self.scratch is None or self.scratch.path not in Path(os.fsdecode(output)).parents:
                self._display.note(decoded(text))
