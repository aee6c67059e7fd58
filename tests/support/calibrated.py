"""Calibrating a flight in this process, with every photo read for its tie points."""

from pathlib import Path

from canalscan.tasks.calibrate.choose import match_probes, probe_pairs
from canalscan.tasks.calibrate.features import find_features
from canalscan.tasks.calibrate.task import calibrate
from canalscan.tasks.detect.thumbnail import decode_thumbnail
from canalscan.tasks.site.task import read_site
from canalscan.tasks.survey import Survey


def features_of(picture: bytes):
    return find_features(decode_thumbnail(picture))


def calibrated(flight, settings, pictures=None):
    """`pictures` gives other pixels, as JPEG, for some frames by their number."""
    survey = Survey(flight, settings)
    for number, frame in enumerate(survey.frames):
        own = Path(flight.url, frame.file.path).read_bytes()
        survey.features[number] = features_of((pictures or {}).get(number, own))
    match_probes(survey, probe_pairs(survey))
    read_site.fn(survey)
    calibrate.fn(survey)
    calibrate.fn(survey)
    return survey
