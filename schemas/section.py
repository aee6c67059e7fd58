"""What all groups of settings share."""

from typing import Annotated
from urllib.parse import urlsplit

from pydantic import AfterValidator, BaseModel, ConfigDict, Field


def without_credentials(url: str) -> str:
    """Flow parameters and manifests are stored, so an address must not carry a secret."""
    if "://" in url:
        parts = urlsplit(url)
        signed = parts.scheme.startswith("http") and parts.query
        if ("@" in url and ":" in parts.netloc) or signed:
            raise ValueError("an address must not hold credentials; put them in the environment")
    return url


Address = Annotated[str, Field(min_length=1), AfterValidator(without_credentials)]


class Section(BaseModel):
    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, hide_input_in_errors=True
    )
