"""When a result counts as complete, which decides the exit status."""

import pytest

from canalscan.schemas.results import CalibrationReport, RunSummary


def summary(rejected=(), **coverage_m2):
    return RunSummary(
        flight="a",
        run_id="1",
        photos={},
        rejected=dict.fromkeys(rejected, "cut short"),
        cracks={},
        coverage_m2=coverage_m2,
        calibration=CalibrationReport(),
        notes=[],
    )


def test_other_ground_counts_in_no_share_of_the_lining():
    sound = summary(inspected=980, obscured=20, not_lining=5000)
    assert (sound.complete, sound.lining_m2, sound.unseen_m2) == (True, 1000, 0)
    assert summary(inspected=1, gap=1, too_coarse=2, poor_image=4, obscured=8).unseen_m2 == 7


@pytest.mark.parametrize(
    ("result", "words"),
    [
        (summary(["a.jpg"], inspected=100), "1 photos rejected"),
        (summary(inspected=100, poor_image=0.5), "0.5 m2 unseen"),
        (summary(inspected=970, obscured=30, not_lining=5000), "3.0% of the lining obscured"),
        (summary(not_lining=5000), "no lining inspected"),
        (summary(), "no lining inspected"),
    ],
)
def test_an_incomplete_result_says_why(result, words):
    (reason,) = result.shortfalls
    assert not result.complete and words in reason
