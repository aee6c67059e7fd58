"""The Prefect flows. Each is imported on first use, so that `--help` need not load Prefect."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .demo_flight import demo
    from .detect_pictures import detect
    from .evaluate_model import evaluate
    from .locate_marks import locate
    from .run_flight import run
    from .train_model import train
    from .validate_positions import validate

__all__ = ["demo", "detect", "evaluate", "locate", "run", "train", "validate"]

_MODULES = {
    "demo": "demo_flight",
    "detect": "detect_pictures",
    "evaluate": "evaluate_model",
    "locate": "locate_marks",
    "run": "run_flight",
    "train": "train_model",
    "validate": "validate_positions",
}


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_MODULES[name]}", __name__), name)
