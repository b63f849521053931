"""Where the rest of unsmear lies."""

from pathlib import Path

from unsmear import _core


def prefix() -> Path:
    """The folder above the package that holds bin, libexec and share."""
    for folder in Path(_core.__file__).parents:
        if (folder / "libexec" / "unsmear-run").exists():
            return folder
    raise FileNotFoundError(f"no folder above '{_core.__file__}' holds libexec/unsmear-run")


def examples() -> Path:
    """The folder of the example cards. Its folder `data` holds the sample events."""
    return prefix() / "share" / "unsmear" / "examples"
