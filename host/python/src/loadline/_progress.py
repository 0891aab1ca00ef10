"""One line that shows how far a load has got, in a terminal or a notebook."""

import shutil
import sys
from typing import Any

_BAR_WIDTH = 20


class Progress:
    def __init__(self, is_wanted: bool | None) -> None:
        self._in_notebook = _is_notebook()
        in_terminal = sys.stderr is not None and sys.stderr.isatty()
        self._is_shown = (self._in_notebook or in_terminal) if is_wanted is None else is_wanted
        self._output: Any = None
        self._width = 0

    def show(self, label: str, rows: int, share: float) -> None:
        filled = round(min(share, 1.0) * _BAR_WIDTH)
        self._draw(f"{label} [{'=' * filled:<{_BAR_WIDTH}}] {rows:,} rows")

    def clear(self) -> None:
        if self._width:
            self._draw("")

    def _draw(self, line: str) -> None:
        if not self._is_shown:
            return
        if not self._in_notebook:
            line = line[: shutil.get_terminal_size().columns - 1]
            print(f"\r{line:<{self._width}}\r", end="", file=sys.stderr, flush=True)
        elif self._output is None:
            display = sys.modules["IPython.display"].display
            self._output = display({"text/plain": line}, raw=True, display_id=True)
        else:
            self._output.update({"text/plain": line}, raw=True)
        self._width = len(line)


def _is_notebook() -> bool:
    ipython = sys.modules.get("IPython")
    return "IPython.display" in sys.modules and hasattr(ipython and ipython.get_ipython(), "kernel")
