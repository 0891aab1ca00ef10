"""The binary that the wheel holds, and how it is started with a pipe each way."""

import os
import subprocess
from collections.abc import Mapping, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import IO, NamedTuple

VERSION = version("loadline-data")
FOLDER = Path(__file__).resolve().parent / "_bundled"
BINARY = FOLDER / "bin" / "loadline"


class Child(NamedTuple):
    process: subprocess.Popen[bytes]
    #: The binary stops when this is closed.
    to_child: IO[bytes]
    from_child: IO[bytes]


def start(
    arguments: Sequence[str],
    *,
    stdout: IO[bytes],
    stderr: IO[bytes] | int,
    stdin: int | None = None,
    folder: str | None = None,
    environment: Mapping[str, str] | None = None,
) -> Child:
    """The paths of the two pipes follow the arguments. A plugin may print to stdout."""
    (child_in, own_out), (own_in, child_out) = os.pipe(), os.pipe()
    to_child, from_child = os.fdopen(own_out, "wb"), os.fdopen(own_in, "rb")
    try:
        process = subprocess.Popen(
            [BINARY, *arguments, f"/dev/fd/{child_in}", f"/dev/fd/{child_out}"],
            stdin=stdin,
            stdout=stdout,
            stderr=stderr,
            pass_fds=(child_in, child_out),
            cwd=folder,
            env=environment,
        )
    finally:
        os.close(child_in)
        os.close(child_out)
    return Child(process, to_child, from_child)


def stop(child: Child) -> int:
    """Asks it to stop if it has not, and gives its exit code. It ends itself after three seconds."""
    child.from_child.close()
    try:
        child.to_child.close()
    except BrokenPipeError:
        pass
    return child.process.wait()


def describe_exit(code: int) -> str:
    return f"was ended by signal {-code}" if code < 0 else f"has ended with code {code}"
