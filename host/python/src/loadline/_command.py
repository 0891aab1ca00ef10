"""Runs one command of the binary: passes on its log, shows its progress, and answers its questions."""

import json
import logging
import os
import selectors
import subprocess
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import IO, Any

from loadline import _bundle
from loadline._progress import Progress
from loadline._results import LoadError, Run

_log = logging.getLogger("loadline")
_LEVELS = {"warning": logging.WARNING, "info": logging.INFO}


class Refusal(Exception):
    """A question's answer is this error of the binary's own kind, which it reports like any other."""

    def __init__(self, error: Mapping[str, object]) -> None:
        super().__init__(error)
        self.error = error


@dataclass
class Command:
    """`arguments` follow the program's name."""

    arguments: Sequence[str]
    progress: Progress = field(default_factory=lambda: Progress(False))
    #: By name, what answers each question that the binary may ask.
    questions: Mapping[str, Callable[[Any], object]] = field(default_factory=dict)
    #: The same for the messages that have no answer.
    notices: Mapping[str, Callable[[Any], object]] = field(default_factory=dict)
    #: The size of the cluster that the binary is to drive.
    cluster: Mapping[str, int | None] | None = None

    _errors: list[str] = field(default_factory=list, init=False)
    _other_output: list[str] = field(default_factory=list, init=False)
    _raised: Exception | None = field(default=None, init=False)
    _target: str = field(default="", init=False)
    _code: int = field(default=0, init=False)

    def run(self, stdout: IO[bytes]) -> bool:
        """Says whether it has succeeded. An exception of a function that answered it is raised as it was."""
        child = _bundle.start(["python"], stdout=stdout, stderr=subprocess.PIPE)
        assert child.process.stderr is not None
        levels = [logging.INFO, logging.DEBUG]
        verbose = ["--verbose" for level in levels if _log.isEnabledFor(level)]
        arguments = ["loadline", "--log-format=json", *verbose, *self.arguments]
        try:
            _send(child, {"arguments": arguments, "cluster": self.cluster})
            for pipe, line in _lines([child.from_child, child.process.stderr]):
                if pipe is child.from_child:
                    self._answer(child, json.loads(line))
                else:
                    self._pass_on(line.decode(errors="replace"))
            child.process.wait()
        finally:
            # After Ctrl-C, this is what stops it. It undoes its load, and frees the database.
            child.process.stderr.close()
            self._code = _bundle.stop(child)
            self.progress.clear()
        if self._raised is not None:
            raise self._raised
        return self._code == 0

    def failure(self, run: Run | None = None) -> LoadError:
        """Why it has not succeeded."""
        ending = f"loadline {_bundle.describe_exit(self._code)}"
        return LoadError("\n".join(self._errors or [ending, *self._other_output[-10:]]), run)

    def _answer(self, child: _bundle.Child, message: dict[str, Any]) -> None:
        ((name, body),) = message.items()
        if name == "started":
            self._target = body
        elif name == "progressed":
            self.progress.show(self._target, *body)
        elif name in self.notices:
            self.notices[name](body)
        else:
            _send(child, self._reply(self.questions[name], body))

    def _reply(self, answer: Callable[[Any], object], question: object) -> dict[str, object]:
        try:
            return {"Ok": answer(question)}
        except Refusal as refusal:
            return {"Err": refusal.error}
        except Exception as error:  # noqa: BLE001
            self._raised = error
            # The binary stores this for `status`, and the exception's own text may hold a secret.
            return {"Err": {"kind": "data", "message": f"Python raised {type(error).__name__}"}}

    def _pass_on(self, line: str) -> None:
        self.progress.clear()
        try:
            record = json.loads(line)
            level, message = record["level"], record["message"]
        except (ValueError, KeyError, TypeError):
            self._other_output.append(line)
            _log.info("%s", line)
            return
        if level == "error":
            place, hint = record.get("place"), record.get("hint")
            self._errors.append(
                f"{place + ': ' if place else ''}{message}{f' ({hint})' if hint else ''}"
            )
        else:
            _log.log(_LEVELS.get(level, logging.DEBUG), "%s", message, extra={"loadline": record})


def _send(child: _bundle.Child, message: object) -> None:
    try:
        child.to_child.write(json.dumps(message).encode() + b"\n")
        child.to_child.flush()
    except BrokenPipeError:
        # It has ended, and its exit code says why.
        pass


def _lines(pipes: Sequence[IO[bytes]]) -> Iterator[tuple[IO[bytes], bytes]]:
    """Gives the lines of several pipes as they come, on the caller's thread, until all have ended."""
    with selectors.DefaultSelector() as selector:
        for pipe in pipes:
            selector.register(pipe, selectors.EVENT_READ, (pipe, bytearray()))
        while selector.get_map():
            for ready, _ in selector.select():
                pipe, unfinished = ready.data
                chunk = os.read(ready.fd, 1 << 16)
                if not chunk:
                    selector.unregister(pipe)
                    continue
                *ends, rest = chunk.split(b"\n")
                for end in ends:
                    yield pipe, bytes(unfinished + end)
                    unfinished.clear()
                unfinished += rest
