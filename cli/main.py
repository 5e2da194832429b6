"""The `scarpline` command."""

from __future__ import annotations

import json
import os
import signal
import sys
from collections.abc import Sequence
from contextlib import closing
from typing import Any

from tqdm import tqdm

from ..core.contract.errors import ScarplineError
from ..core.contract.progress import Progress
from .arguments import build_parser
from .operations import perform

_MISTAKE, _INTERRUPTED = 2, 130


class _Bar:
    """Appears with the first report. In a log file it is redrawn twice a minute."""

    def __init__(self) -> None:
        self._bar: Any = None

    def show(self, report: Progress) -> None:
        if os.environ.get("RANK", "0") != "0":  # under torchrun, one process speaks
            return
        if report.fraction is None:
            if report.stage:
                tqdm.write(report.stage, file=sys.stderr)
            return
        if self._bar is None:
            layout, pause = "{percentage:3.0f}% |{bar:25}| {desc}", 0.1 if sys.stderr.isatty() else 30
            self._bar = tqdm(total=1, bar_format=layout, mininterval=pause, miniters=0, leave=False, delay=pause)
        self._bar.set_description_str(str(report), refresh=False)
        self._bar.update(min(report.fraction, 1) - self._bar.n)

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()


def main(arguments: Sequence[str] | None = None) -> int:
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that scratch files are cleared away
    try:
        values = vars(build_parser().parse_args(arguments))
        operation, as_json = values.pop("operation"), values.pop("json")
        with closing(_Bar()) as bar:
            result = perform(operation, values, bar.show)
    except ScarplineError as error:
        print(f"scarpline: {error}", file=sys.stderr)
        return _MISTAKE
    except KeyboardInterrupt:
        print("scarpline: Interrupted.", file=sys.stderr)
        return _INTERRUPTED
    summary = result.pop("summary")
    print(json.dumps(result.get("items", result), indent=2) if as_json else summary)
    return 0 if result.get("healthy", True) else 1
