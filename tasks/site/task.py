from ...infra.stages import stage
from ..calibrate.choose import probed_height_m
from ..survey import Survey
from .load import load_site


@stage
def read_site(survey: Survey) -> None:
    survey.site = load_site(survey, probed_height_m(survey))
    survey.terrain = survey.site.terrain
