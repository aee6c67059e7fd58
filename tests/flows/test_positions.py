"""Position accuracy on rendered flights with the errors that real ones have."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from flights import SMALL, command, link_photos, render, run, site_options

from canalscan import flows
from canalscan.schemas.errors import InputError

RTK_FLIGHTS = {
    "POS table and tilts": {"seed": 102, "mount": "rigid", "dsm_crs": "EPSG:4547"},
    "south, zone edge, roll 180, DSM 20 m off": {
        "seed": 103,
        "lon": 149.99995,
        "lat": -35.2,
        "roll_180": True,
        "dsm_offset_m": -20,
        "dsm_crs": "EPSG:7856",
    },
    "yaw 54 off, turned strip, DSM 100 m off": {
        "seed": 104,
        "lon": -91.9,
        "lat": 46.8,
        "yaw_error_deg": 54,
        "turned_strips": (1,),
        "dsm_offset_m": 100,
    },
    "identical slabs, wrong lens": {"seed": 105, "identical_slabs": True, "lens_error": 0.008},
    "coarse, outdated DSM": {"seed": 106, "dsm_cell_m": 3, "dsm_error_m": 0.8},
}


@pytest.mark.parametrize("name", RTK_FLIGHTS)
def test_cracks_land_within_centimetres(name, scheduler, tmp_path):
    flight = render(SMALL, tmp_path / "flight", **RTK_FLIGHTS[name])
    result = run(flight, tmp_path / "store", scheduler)
    metrics = result.validate(flight.checkpoints)
    assert (metrics.matched, metrics.extra) == (SMALL.cracks, 0) and result.summary.complete
    assert metrics.rmse_m <= 0.07 and metrics.max_m <= 0.3
    assert metrics.share_inside_own_95 >= 0.85
    assert result.layer("cracks").position_sigma_m.median() < 0.08
    assert result.line_error_m(flight.true_lines) <= 0.03
    offset_m = RTK_FLIGHTS[name].get("dsm_offset_m", 0)
    assert result.summary.calibration.height_offset_m == pytest.approx(offset_m, abs=0.4)


def test_a_folder_of_photos_is_enough(flight, scheduler, tmp_path):
    result = run(flight, tmp_path, scheduler, dsm=None, area=None, centerline=None)
    metrics = result.validate(flight.checkpoints)
    assert (metrics.matched, metrics.extra) == (SMALL.cracks, 0) and metrics.rmse_m <= 0.10
    rows = result.beside_truth(flight.checkpoints)
    assert (rows.height_m - rows.height_m_true).abs().max() < 0.3 and rows.chainage_m.isna().all()


def test_one_photo_keeps_its_tags_with_a_wide_sigma(flight, scheduler, tmp_path):
    photos = link_photos(flight.photos, tmp_path / "one", slice(8, 9))
    with pytest.raises(InputError, match="--dsm or --height-above-ground"):
        run(flight, tmp_path / "store", scheduler, photos, dsm=None)
    assert not (tmp_path / "store").exists()
    result = run(
        flight, tmp_path / "store", scheduler, photos, height_above_ground_m=SMALL.height_m
    )
    frame = result.layer("frames").iloc[0]
    assert frame.refined_yaw_deg == pytest.approx(frame.yaw_deg, abs=1e-3)
    metrics = result.validate(flight.checkpoints)
    assert metrics.matched >= 3 and metrics.share_inside_own_95 == 1
    assert result.layer("cracks").position_sigma_m.min() > 0.15


@pytest.mark.parametrize(
    ("changes", "limit_m"),
    [
        ({"seed": 107, "strips": 1, "photos_per_strip": 8}, 0.07),
        ({"seed": 108, "rtk": False}, 0.6),
        ({"seed": 109, "lon": 139.7, "lat": 35.7, "dsm_crs": "EPSG:30169"}, 0.07),  # Tokyo datum
    ],
    ids=["single strip", "no RTK", "old datum"],
)
def test_locate_uses_pixels_alone(changes, limit_m, scheduler, tmp_path):
    flight = render(SMALL, tmp_path / "flight", **changes)
    with open(flight.marks) as file:
        crs, *marks = (line.split() for line in file)
    truth = {mark[6]: [float(value) for value in mark[:2]] for mark in marks}
    blind = tmp_path / "marks.txt"
    blind.write_text("\n".join([crs[0], *(" ".join(["0", "0", "0", *mark[3:]]) for mark in marks)]))
    settings = flight.settings.model_copy(update={"scheduler": scheduler})
    if "dsm_crs" in changes:
        with pytest.raises(InputError, match="--pose-crs"):
            flows.locate(flight.photos, str(blind), str(tmp_path / "out.csv"), settings)
        settings = settings.model_copy(update={"pose_crs": "EPSG:4326"})
    flows.locate(flight.photos, str(blind), str(tmp_path / "out.csv"), settings)
    located = pd.read_csv(tmp_path / "out.csv")
    assert list(located.columns) == ["id", "x", "y", "z", "views"] and set(located.id) == set(truth)
    errors_m = located[["x", "y"]].to_numpy() - [truth[label] for label in located.id]
    assert np.sqrt(np.mean(np.sum(errors_m**2, axis=1))) <= limit_m


def test_locate_reports_its_crs_and_its_errors_against_true_coordinates(tiny, scheduler, tmp_path):
    crs, *marks = (line.split() for line in Path(tiny.marks).read_text().splitlines())
    moved = [" ".join([str(float(mark[0]) + 2), *mark[1:]]) for mark in marks]
    (tmp_path / "marks.txt").write_text("\n".join([crs[0], *moved]))
    options = ("--scheduler", scheduler, *site_options(tiny.settings))
    done = command(
        "locate", tiny.photos, "--marks", "marks.txt", "--out", "out.csv", *options, cwd=tmp_path
    )
    assert done.returncode == 0 and crs[0] in done.stdout
    rmse_m, height_m = map(float, re.findall(r"RMSE ([\d.]+) m", done.stdout))
    assert rmse_m == pytest.approx(2, abs=0.1) and height_m < 0.3
