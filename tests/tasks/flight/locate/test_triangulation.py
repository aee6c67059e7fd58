from dataclasses import replace

import numpy as np
import pytest
from flights import as_tagged
from marks import read_marks
from pictures import crack_line

from canalscan.schemas.errors import InputError
from canalscan.schemas.observations import Observations
from canalscan.schemas.photo_results import PhotoResult, Trace, Window
from canalscan.tasks.flight.locate.gcp_list import Mark
from canalscan.tasks.flight.locate.locate import locate
from canalscan.tasks.flight.locate.triangulate import triangulate


@pytest.mark.parametrize("rise_m", [0, 0.45])
def test_two_views_of_a_crack_overrule_the_dsm(flight, rise_m):
    tagged = as_tagged(flight.photos, flight.settings)
    tagged.tie_counts[:] = 100
    line_xyz = tagged.terrain.drape(
        tagged.cameras[8].centre_xyz[:2] + 0.01 * crack_line(3, 150, np.zeros(2), 1)
    )
    line_xyz[:, 2] += rise_m
    trace = Trace(0, line_xyz, np.ones(150), np.ones(150))
    whole = (Window(0, 0, 2400, 1600),)
    seen = Observations().adding(
        PhotoResult(n, whole, (replace(trace, line_px=tagged.cameras[n].to_pixels(line_xyz)),))
        for n in (3, 9)
    )
    for piece in triangulate(tagged, locate(tagged, seen)):
        assert np.abs(piece.line_xyz - line_xyz).max() < 0.04


def test_a_mark_list_as_people_write_it(tmp_path):
    path = tmp_path / "gcp_list.txt"
    path.write_text(
        "WGS84 UTM 33S\r\n# a note\r\n"
        "1\t2\t3\t10.5\t20,5\tmy photo.JPG\tA\textra\r\n\r\n4 5 6 1 2 b.jpg\r\n"
    )
    crs, marks = read_marks(str(path))
    assert crs.to_epsg() == 32733
    assert marks == [Mark("A", "my photo.JPG", 10, 20), Mark("GCP1", "b.jpg", 0.5, 1.5)]
    path.write_text("EPSG:32633\n1 2 3 a.jpg\n")
    with pytest.raises(InputError, match="line 2"):
        read_marks(str(path))
