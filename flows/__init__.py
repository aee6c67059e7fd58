"""The Prefect flows. Each is imported on first use, so that `--help` need not load Prefect."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .demo_flight import demo
    from .locate_marks import locate
    from .run_flight import run
    from .validate_positions import validate

__all__ = ["demo", "locate", "run", "validate"]

_MODULES = {
    "demo": "demo_flight",
    "locate": "locate_marks",
    "run": "run_flight",
    "validate": "validate_positions",
}


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_MODULES[name]}", __name__), name)
