"""Scoring a model against labels."""

from typing import Literal

from prefect import flow

from ..infra import storage
from ..schemas.models import Evaluation, Split
from ..tasks.datasets.task import read_labels
from ..tasks.evaluate.task import score


@flow(name="canalscan-evaluate", persist_result=False)
def evaluate(
    data: str, out: str, model: str | None = None, split: Split | Literal["all"] | None = None
) -> Evaluation:
    """Write a model's figures, and pictures of its worst cases, into `out`."""
    return score(read_labels(data), model, split, storage.absolute(out))
