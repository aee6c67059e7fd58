"""Settings from a config file and the command line."""

import difflib
import posixpath
import tomllib
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from ...infra import storage
from ...schemas.errors import InputError
from ...schemas.settings import FILE_SETTINGS, Settings

Model = TypeVar("Model", bound=BaseModel)


def site_settings(config: str | None = None, **options: Any) -> Settings:
    given = {key: value for key, value in options.items() if value is not None}
    from_file = _read_config(config) if config else {}
    if {"workers", "scheduler"} & set(given):
        from_file = {k: v for k, v in from_file.items() if k not in ("workers", "scheduler")}
    return checked(Settings, from_file | given)


def _read_config(url: str) -> dict[str, Any]:
    """Paths in the file are relative to the file."""
    try:
        values = tomllib.loads(storage.read_bytes(url).decode("utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise InputError(f"{url} is not valid UTF-8 TOML: {error}") from error
    for key in FILE_SETTINGS:
        path = values.get(key)
        if isinstance(path, str) and storage.is_local(path) and not path.startswith("~"):
            values[key] = storage.absolute(posixpath.join(posixpath.dirname(url), path))
    return values


def checked(model: type[Model], values: dict[str, Any]) -> Model:
    try:
        return model.model_validate(values)
    except ValidationError as error:
        schema = model.model_json_schema()
        keys = [key for s in (schema, *schema.get("$defs", {}).values()) for key in s["properties"]]
        problems = []
        for problem in error.errors():
            name, message = ".".join(map(str, problem["loc"])), problem["msg"]
            if problem["type"] == "extra_forbidden":
                close = difflib.get_close_matches(str(problem["loc"][-1]), keys, 1, 0.5)
                message = "no such setting" + (f"; did you mean {close[0]}?" if close else "")
            problems.append(f"{name or 'settings'}: {message.removeprefix('Value error, ')}")
        raise InputError("\n".join(problems)) from None
