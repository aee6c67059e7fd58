"""The method: one section, from photos to findings. Workers run it, so it imports no Prefect."""

from dataclasses import replace
from functools import partial

from ..schemas.observations import Probes
from ..schemas.photo_results import PhotoWork
from ..tasks.flight.calibrate.calibrate import calibrate, orient
from ..tasks.flight.calibrate.choose import probe, supporting_photos, tie_requests
from ..tasks.flight.cover.coverage import CoverageMap
from ..tasks.flight.cover.plan import plan_cover, plan_stereo
from ..tasks.flight.cover.rounds import by_photo, look_again, map_coverage
from ..tasks.flight.findings import SectionFindings
from ..tasks.flight.fuse.cracks import fuse
from ..tasks.flight.locate.locate import locate
from ..tasks.flight.locate.triangulate import triangulate
from ..tasks.flight.orthophoto.section import paint_photos
from ..tasks.flight.sections.gather import gather_findings
from ..tasks.flight.sections.photo_processor import PhotoProcessor
from ..tasks.flight.site.load import load_site
from ..tasks.geometry.block import Block
from ..tasks.geometry.footprints import area_to_inspect
from ..tasks.geometry.orientation import Site

_MAX_ROUNDS = 10


def inspect_section(block: Block, photos: PhotoProcessor) -> SectionFindings:
    return photos.run(partial(find_cracks, *probe_site(block, photos)))


def probe_site(block: Block, photos: PhotoProcessor) -> tuple[Block, Site, Probes]:
    """Match a few photos, and load the ground that they turn out to see.

    The flow's own process loads it, since workers need not be able to reach the site files.
    """
    probes = photos.run(partial(probe, block))
    if probes.height_m is None:
        block = replace(block, assumed_height_m=block.section.height_m)
    return block, load_site(block, probes), probes


def find_cracks(block: Block, site: Site, probes: Probes) -> PhotoWork[SectionFindings]:
    """Look once everywhere, then again where it matters. Each `yield` has photos searched.

    Each round's calibration moves the footprints, and a broken or poor photo leaves a hole, so the
    cover is topped up until nothing more can be seen. Second looks go with the top-ups, which
    often read the same photos.
    """
    orientation, observations = orient(block, site, probes), probes.observations
    requests, rounds = plan_cover(orientation, observations, area_to_inspect(orientation)), 0
    while True:
        observations = observations.adding((yield requests))
        orientation = calibrate(orientation, observations)
        observations = observations.rejecting(orientation.unoriented)
        coverage = CoverageMap(orientation, observations)
        pieces = locate(orientation, observations)

        for_ties = supporting_photos(orientation, observations, observations.windows)
        for_ties += plan_stereo(orientation, observations, coverage.area)
        windows = look_again(orientation, observations, coverage, pieces)
        requests, rounds = by_photo(windows + tie_requests(block, for_ties)), rounds + 1
        if rounds == _MAX_ROUNDS or not requests:
            break

    cracks = fuse(orientation, observations, triangulate(orientation, pieces), coverage.lining())
    tracts = map_coverage(orientation, observations, coverage, cracks)
    findings = gather_findings(orientation, observations, cracks, tracts)
    return replace(findings, tiles=paint_photos(orientation, observations))
