"""The wheel in an environment of its own, and the examples of the README and the manual."""

import os
import shlex
import shutil
import subprocess
import sys
import venv
from importlib.metadata import version

from support import ROOT, blocks


def output(*words: object) -> str:
    return subprocess.run(
        list(map(str, words)), check=True, stdout=subprocess.PIPE, text=True
    ).stdout


def test_the_wheel_alone_runs_the_readme_beside_duckdb() -> None:
    venv.create("env", with_pip=True)
    pinned = [f"{name}=={version(name)}" for name in ("duckdb", "pyarrow")]
    output(
        "env/bin/pip", "install", "-q", "--no-compile", os.environ["LOADLINE_TEST_WHEEL"], *pinned
    )
    shutil.copy(ROOT / "examples/incremental/orders.csv", ".")

    typed, shown = blocks("README.md", "console")[0].splitlines()[:2]
    # `env -i` leaves it no path to the checkout's libraries.
    printed = output("env", "-i", "env/bin/loadline", *shlex.split(typed)[2:])
    assert printed.split(" in ")[0] == shown.split(" in ")[0]

    script = "import duckdb\nduckdb.sql('SELECT 1').fetchall()\n" + blocks("README.md", "python")[0]
    script += "print(duckdb.connect('shop.duckdb').sql('SELECT count(*) FROM orders').fetchall())"
    assert output("env", "-i", "env/bin/python", "-c", script) == "3\n[(3,)]\n"


def test_the_manual_s_first_example_prints_what_it_says() -> None:
    shutil.copy(ROOT / "examples/incremental/orders.csv", ".")
    printed = output(sys.executable, "-c", blocks("docs/python.md", "python")[0])
    assert printed == blocks("docs/python.md", "text")[0]


def test_the_plain_script_loads_each_row_once() -> None:
    for inserted in (2, 0):
        printed = output(sys.executable, ROOT / "examples/python/tickets.py")
        assert printed == f"{inserted} inserted\n[{{'id': 2}}]\n"
