"""What is known of each piece of the area. docs/coverage.md explains each word."""

from typing import Literal, get_args

Status = Literal["inspected", "gap", "too_coarse", "poor_image", "obscured", "not_lining"]
STATUSES: tuple[Status, ...] = get_args(Status)
FLY_AGAIN: tuple[Status, ...] = ("gap", "too_coarse", "poor_image")

# What the surface model tells apart. Asphalt counts as concrete.
Material = Literal["concrete", "water", "vegetation", "soil", "rock", "snow", "object"]
MATERIALS: tuple[Material, ...] = get_args(Material)

Lining = Literal["all"] | tuple[Material, ...]  # the materials that are searched

Fault = Literal["blurred", "dark", "dazzled", "untied"]
FAULTS: tuple[Fault, ...] = get_args(Fault)

# Why ground is not inspected: what lies on it, a dark opening in it, or what spoilt its photos.
Cause = Material | Literal["opening"] | Fault

WIDEST_CRACK_MM = 150.0  # anything wider is an opening, and is listed as a patch
