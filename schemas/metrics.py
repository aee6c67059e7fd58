"""The figures of a validation, as written to metrics.json."""

from pydantic import BaseModel, computed_field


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


class Metrics(Accuracy):
    missed: int
    extra: int
    outside: int  # checkpoints on ground that was not inspected
    recall: float | None
    precision: float | None
    gate_m: float
    near_misses: int  # missed checkpoints with an unmatched detection just beyond the gate
    rmse_with_near_misses_m: float | None
    checkpoint_sigma_m: float
    rmse_with_checkpoint_error_m: float | None
    by_flight: dict[str, Accuracy]
    checks: list[Check]
    notices: list[str]

    @computed_field
    @property
    def passed(self) -> bool | None:
        """None where no limit was stated."""
        return all(check.passed for check in self.checks) if self.checks else None
