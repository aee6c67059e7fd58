"""The steps in which one way of inspecting a flight differs from another."""

from collections.abc import Callable
from dataclasses import dataclass

from ..infra.cluster import Work
from ..schemas.photo_results import PhotoResult, Request
from ..tasks.flight.findings import SectionFindings
from ..tasks.flight.sections.photo_processor import PhotoProcessor
from ..tasks.geometry.block import Block, Section
from ..tasks.vision.worker import ModelOnWorker, ProcessPhotos
from .divide_flight import divide
from .inspect_section import inspect_section


@dataclass(frozen=True)
class Recipe:
    """The defaults are canalscan's own method."""

    divide: Callable[[Block, PhotoProcessor], list[Section]] = divide
    inspect: Callable[[Block, PhotoProcessor], SectionFindings] = inspect_section
    pixel_work: Callable[[ModelOnWorker, str], Work[Request, PhotoResult]] = ProcessPhotos
    uses_ties: bool = True


def warm_up(pixel_work: Work[Request, PhotoResult]) -> None:
    """Load the models on a worker. Finding this function there imports the method too."""
    pixel_work([])
