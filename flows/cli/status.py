"""Exit statuses."""

DONE, FAILED, BAD_INPUT, INCOMPLETE = 0, 1, 2, 3
