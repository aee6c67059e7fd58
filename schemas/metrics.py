"""The figures of a validation, as written to metrics.json."""

from typing import Literal

from pydantic import BaseModel, computed_field

from .results import CalibrationReport

Verdict = Literal["pass", "fail", "cannot be judged", "no limits stated"]


class Check(BaseModel):
    name: str
    value: float | None
    limit: float
    at_most: bool
    passed: bool

    def describe(self) -> str:
        value = "not measurable" if self.value is None else f"{self.value:.3f}"
        return (
            f"{self.name} {value}, limit {'at most' if self.at_most else 'at least'} {self.limit:g}"
        )


class Errors(BaseModel):
    """Sums up one measure's errors, detection minus checkpoint, over the pairs that have it."""

    count: int
    bias: float
    rmse: float
    max: float


class Accuracy(BaseModel):
    """Horizontal errors of matched pairs, by the canal paper's Eq. 8. None with no pair."""

    matched: int
    rmse_m: float | None = None
    mean_m: float | None = None
    median_m: float | None = None
    max_m: float | None = None
    share_within_0_3_m: float | None = None
    bias_east_m: float | None = None
    bias_north_m: float | None = None
    ce90_m: float | None = None
    ce95_m: float | None = None
    share_inside_own_95: float | None = None  # of errors, inside the circle that their sigma gives
    height_error_m: Errors | None = None
    width_error_mm: Errors | None = None
    length_error_m: Errors | None = None

    def measured(self) -> list[tuple[str, str, Errors]]:
        """List the name, unit and errors of each measure that the checkpoints have."""
        rows = (
            ("Height", "m", self.height_error_m),
            ("Width", "mm", self.width_error_mm),
            ("Length", "m", self.length_error_m),
        )
        return [(name, unit, errors) for name, unit, errors in rows if errors]


class Metrics(Accuracy):
    paired_by: Literal["label", "position"]
    within_gate: int  # of the matched; only these count as found in recall and precision
    in_patterns: int  # checkpoints on map cracking: found, with no error to measure
    missed: int
    extra: int
    outside: int  # checkpoints in a gap, on obscured lining or beyond the area
    unmatched_by_ground: dict[str, int]  # the missed and the outside, by coverage status
    recall: float | None
    precision: float | None
    gate_m: float
    shift_east_m: float  # that most pairs share; taken out for matching, never from the errors
    shift_north_m: float
    near_misses: int  # checkpoints with only a detection just beyond the gate
    rmse_with_near_misses_m: float | None
    checkpoint_sigma_m: float
    rmse_with_checkpoint_error_m: float | None  # the figure that is judged
    by_flight: dict[str, Accuracy]
    checks: list[Check] = []
    doubts: list[str] = []  # why the pairs may not speak for the flight
    notices: list[str] = []

    @computed_field
    @property
    def verdict(self) -> Verdict:
        if not self.checks:
            return "no limits stated"
        if not all(check.passed for check in self.checks):
            return "fail"
        return "cannot be judged" if self.doubts else "pass"

    @computed_field
    @property
    def passed(self) -> bool | None:
        """Whether the verdict is a pass. None where no limit was stated."""
        return self.verdict == "pass" if self.checks else None


class LocateReport(BaseModel):
    """What `locate` did, and its errors if the list has true coordinates."""

    located: int
    problems: list[str]
    calibration: CalibrationReport
    crs: str  # of the output
    accuracy: Accuracy | None
    errors_m: dict[str, float]  # horizontal, by label
    notices: list[str]
