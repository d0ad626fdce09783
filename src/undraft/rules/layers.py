"""Settings from several files, where the later one wins."""

import difflib
import tomllib
from collections.abc import Iterator, Mapping
from typing import Any, get_args

from pydantic import BaseModel, ValidationError
from pydantic.fields import FieldInfo

from undraft.rules.decoding import decode
from undraft.rules.errors import InputError
from undraft.rules.settings import USER_ONLY, Settings, UserSettings

Layer = dict[str, Any]
REPOSITORY_FILE = ".undraft.toml"


def parse_toml(source: str, content: bytes) -> Layer:
    try:
        return tomllib.loads(decode(source, content))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{source} is not valid TOML: {error}") from error


def check_layer(source: str, layer: Layer, *, is_users: bool) -> Layer:
    problems = list(_misplaced_keys(UserSettings, layer, "", is_users))
    if not problems:
        try:
            UserSettings.model_validate(layer)
        except ValidationError as error:
            problems = [_explain(problem) for problem in error.errors()]
    if problems:
        raise InputError(f"{source}: {'; '.join(problems)}")
    return layer


def run_settings(*layers: Layer) -> Settings:
    return Settings.model_validate(
        {name: table for name, table in merge(*layers).items() if name in Settings.model_fields}
    )


def merge(*layers: Layer) -> Layer:
    merged: Layer = {}
    for layer in layers:
        for section, values in layer.items():
            merged[section] = merged.get(section, {}) | values
    return merged


def _misplaced_keys(model: type[BaseModel], table: Mapping[str, Any], prefix: str, is_users: bool) -> Iterator[str]:
    fields = _fields(model)
    for key, value in table.items():
        field = fields.get(key)
        if field is None:
            yield f'unknown key "{prefix}{key}"{_suggestion(key, prefix, fields)}'
        elif field.json_schema_extra == USER_ONLY and not is_users:
            yield f"{prefix}{key} is not allowed in a repository's file; move it to your own config.toml"
        elif section := _section(field):
            for inner in value if isinstance(value, list) else [value]:
                if isinstance(inner, dict):
                    yield from _misplaced_keys(section, inner, f"{prefix}{key}.", is_users)


def _suggestion(key: str, prefix: str, siblings: Mapping[str, FieldInfo]) -> str:
    everywhere = {
        inner: f"{name}.{inner}"
        for name, field in _fields(UserSettings).items()
        if (section := _section(field))
        for inner in _fields(section)
    }
    known = everywhere | {name: prefix + name for name in siblings}
    nearest = difflib.get_close_matches(key.lower(), known, 1) or difflib.get_close_matches(key, siblings, 1, 0)
    return f' (did you mean "{known[nearest[0]]}"?)'


def _fields(model: type[BaseModel]) -> dict[str, FieldInfo]:
    return {field.alias or name: field for name, field in model.model_fields.items()}


def _section(field: FieldInfo) -> type[BaseModel] | None:
    kinds = (field.annotation, *get_args(field.annotation))
    return next((kind for kind in kinds if isinstance(kind, type) and issubclass(kind, BaseModel)), None)


def _explain(problem: Mapping[str, Any]) -> str:
    key = ".".join(str(part) for part in problem["loc"])
    if problem["type"] == "tuple_type":
        return f"{key} must be a list, in square brackets"
    if problem["type"] == "model_type":
        return f"{key} must be a table"
    return f"{key}: {problem['msg'].removeprefix('Value error, ')}"
