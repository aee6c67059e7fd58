import pytest
from pyproj import CRS

from canalscan.schemas.errors import InputError
from canalscan.tasks.geometry.datum import LONLAT, datum_for


def test_an_old_datum_is_shifted_only_where_a_shift_is_known():
    beijing_1954, ordos, henan = CRS(21419), (108.5, 37.0), (112.5, 33.0)
    assert datum_for(beijing_1954, LONLAT, "The DSM", ordos) == LONLAT
    with pytest.raises(InputError, match=r"no shift from it to WGS 84 here"):
        datum_for(beijing_1954, LONLAT, "The DSM", henan)
