"""What executors get from the driver besides their work: its settings, and others' plugins."""

import functools
import hashlib
import os
import shutil
import tempfile
from collections.abc import Iterable
from pathlib import Path

from pyspark import SparkContext

from loadline import _bundle

_PREFIXES = ("AWS_", "AZURE_", "GOOGLE_", "MYSQL_", "PG")


def environment() -> dict[str, str]:
    """The variables that say how to reach a source or a bucket. They travel within the tasks, since
    Spark's own setting for them would show them in its interface."""
    return {
        name: value
        for name, value in os.environ.items()
        # Each container has its own address for credentials. USER is PostgreSQL's default login.
        if (name.startswith(_PREFIXES) or name == "USER") and not name.startswith("AWS_CONTAINER_")
    }


def plugins(context: SparkContext, libraries: Iterable[str]) -> list[str]:
    """Sends the libraries that the wheel lacks, and gives their names among Spark's files."""
    names = []
    for library in map(Path, libraries):
        if library.is_relative_to(_bundle.FOLDER):
            continue
        # Spark keeps the first file of each name, even after the plugin has been built again.
        with library.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()[:16]
        name = f"{library.stem}-{digest}{library.suffix}"
        if not any(added.endswith(name) for added in context.listFiles):
            context.addFile(str(shutil.copy(library, Path(_copies().name, name))))
        names.append(name)
    return names


@functools.cache
def _copies() -> tempfile.TemporaryDirectory[str]:
    """An executor that joins later fetches them then, so they stay until the program ends."""
    return tempfile.TemporaryDirectory(prefix="loadline-")
