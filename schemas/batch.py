"""A list that passes between Prefect tasks in one piece."""

from collections.abc import Iterable, Iterator
from typing import Generic, TypeVar

Item = TypeVar("Item")


class Batch(Generic[Item]):
    """Prefect walks and rebuilds every list and dataclass in a task's arguments, but not this."""

    def __init__(self, items: Iterable[Item]) -> None:
        self.items = list(items)

    def __iter__(self) -> Iterator[Item]:
        return iter(self.items)

    def __len__(self) -> int:
        return len(self.items)
