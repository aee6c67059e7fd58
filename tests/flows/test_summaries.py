import pytest

from canalscan.flows.cli.summaries import run_summary
from canalscan.schemas.results import CalibrationReport, RunSummary


def printed(coverage_m2, **more):
    nothing = {"photos": {}, "rejected": {}, "notes": [], "calibration": CalibrationReport()}
    named = {"flight": "a", "run_id": "1", "cracks": {"low": 3}}
    return run_summary(RunSummary(**nothing, **named, coverage_m2=coverage_m2, **more), "store")


def test_a_run_says_what_it_did_not_inspect_and_why():
    text = printed(
        {"inspected": 1999.5, "obscured": 0.4, "poor_image": 0.1, "not_lining": 500},
        causes_m2={"obscured": {"opening": 0.1, "soil": 0.3}, "poor_image": {"dark": 0.1}},
        min_width_mm=3.5,
        patches=2,
        needs_check=1,
    )
    assert (
        "0.1 m2 in poor photos (dark), 0.4 m2 obscured (soil, opening), 500 m2 not lining" in text
    )
    assert "2,000 m2, 99.9 % inspected" in text and "under 3.5 mm" in text
    assert "OPENINGS     0.1 m2" in text and "Patches      2" in text and "1 to be checked" in text
    assert "--lining" not in text


@pytest.mark.parametrize("status", ["not_lining", "obscured"])
def test_a_run_that_finds_no_lining_names_the_way_to_overrule_it(status):
    text = printed({status: 300, "gap": 2})
    assert "NONE FOUND" in text and "--lining" in text
    assert "--lining" not in printed({"too_coarse": 300})
