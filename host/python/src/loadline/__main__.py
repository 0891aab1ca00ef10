"""The `loadline` command, and `python -m loadline`."""

import os
import sys

from loadline._bundle import BINARY


def main() -> None:
    os.execv(BINARY, ["loadline", *sys.argv[1:]])


if __name__ == "__main__":
    main()
