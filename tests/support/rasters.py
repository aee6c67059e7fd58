"""Rewriting a DSM as other programs save it."""

import rasterio
from pyproj import CRS
from rasterio.transform import Affine

US_FOOT_M = 1200 / 3937


def rewritten(source, path, change=lambda heights: heights, unit=None, **profile):
    with rasterio.open(source) as dataset:
        heights, profile = change(dataset.read(1)), dataset.profile | profile
    profile |= {"height": heights.shape[0], "width": heights.shape[1]}
    with rasterio.open(path, "w", **profile) as dataset:
        dataset.write(heights.astype(profile["dtype"]), 1)
        if unit:
            dataset.units = [unit]
    return str(path)


def on_a_feet_grid(source, path, heights_in_m=1.0, rise_m=0.0, unit=None):
    """The same UTM zone in US feet, with heights in units of `heights_in_m`."""
    with rasterio.open(source) as dataset:
        zone, transform = CRS(dataset.crs).utm_zone[:-1], dataset.transform
    return rewritten(
        source,
        path,
        lambda heights: (heights + rise_m) / heights_in_m,
        unit,
        crs=CRS(f"+proj=utm +zone={zone} +datum=WGS84 +units=us-ft").to_wkt(),
        transform=Affine.scale(1 / US_FOOT_M) @ transform,
    )
