from ...infra.stages import stage
from ...schemas.batch import Batch
from ...schemas.looks import Request
from ..survey import Survey
from .eyes import Eyes


@stage
def detect(survey: Survey, requests: Batch[Request], eyes: Eyes) -> None:
    survey.record(eyes.look(requests.items))
