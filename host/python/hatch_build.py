"""Puts a build of Loadline inside the wheel. `cargo xtask dist` makes one, and calls this."""

import os
import platform
import sysconfig
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class Bundle(BuildHookInterface):  # type: ignore[misc]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        folder = os.environ.get("LOADLINE_BUNDLE")
        if folder is None:
            raise RuntimeError("the wheel holds compiled code, so build it with `cargo xtask dist`")
        build_data["force_include"][folder] = "loadline/_bundled"
        build_data["pure_python"] = False
        build_data["tag"] = f"py3-none-{platform_tag()}"


def platform_tag() -> str:
    """The binary needs a C library as new as the one that it was linked with."""
    library, version = platform.libc_ver()
    tag = sysconfig.get_platform()
    if library == "glibc":
        tag = f"manylinux_{version}_{platform.machine()}"
    return tag.replace("-", "_").replace(".", "_")
