"""The orthophoto stage: from a finished section's previews to its tiles."""

from functools import partial

from ....infra import storage
from ....infra.clock import timed
from ....schemas.arrays import Array
from ....schemas.observations import Observations
from ....schemas.ortho import OrthoTile
from ...geometry.orientation import Orientation
from ...readers.orthomosaic.mosaic import MosaicWindow
from ...readers.orthomosaic.pixels import read_window
from ...readers.photos.decode import decode_rgb
from ...readers.video.frames import photo_bytes
from .paint import paint_tiles
from .views import View


@timed("orthophoto")
def paint_photos(orientation: Orientation, observations: Observations) -> list[OrthoTile]:
    """Paint a section from the photos that were searched, less any whose place is in doubt."""
    block = orientation.block
    previews = {one.frame: one.preview for one in observations.searches if one.preview}
    trusted = {n: own for n, own in previews.items() if not orientation.untrusted[n]}
    urls = [storage.join(block.url, frame.file.path) for frame in block.frames]
    views = [
        View(orientation.cameras[n], preview, partial(_photo_rgb, urls[n]))
        for n, preview in sorted((trusted or previews).items())
    ]
    return paint_tiles(views, orientation)


@timed("orthophoto")
def paint_windows(
    orientation: Orientation, observations: Observations, windows: list[MosaicWindow]
) -> list[OrthoTile]:
    """Paint a section from the windows of an orthomosaic."""
    views = [
        View(orientation.cameras[n], one.preview, partial(_window_rgb, windows[n]), one.windows)
        for n, one in ((one.frame, one) for one in observations.searches)
        if one.preview
    ]
    return paint_tiles(views, orientation)


def _photo_rgb(url: str) -> Array:
    return decode_rgb(photo_bytes(url))


def _window_rgb(window: MosaicWindow) -> Array:
    return read_window(window)[0]
