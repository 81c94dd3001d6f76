"""Checks a document against the syntax, keeping what is valid so that one run finds all errors."""

import re
from collections.abc import Iterator, Mapping
from typing import Any, Literal, get_args, get_origin

from pydantic import BaseModel, ValidationError
from pydantic.fields import FieldInfo
from pydantic_core import ErrorDetails

from geocontract import migration
from geocontract.contract import wording
from geocontract.contract.layers import LONLAT
from geocontract.spec import key_hints, syntax
from geocontract.spec.diagnostics import KeyPath
from geocontract.spec.findings import Findings

_STAND_INS = {"format": syntax.FORMAT, "name": "spec", "version": "1.0.0"}
# A layer is kept though it lacks one of these, so that its other keys are still checked.
_LAYER_STAND_INS = {
    "description": "",
    "geometry": "point",
    "epsg": LONLAT,
    "extent": [-180, -90, 180, 90],
}
_EXPECTED = {
    "string_type": "text",
    "string_too_short": "some text",
    "bool_type": "true or false",
    "int_type": "a whole number",
    "list_type": "a list",
    "dict_type": "a mapping",
    "model_type": "a mapping",
}
# Enough to keep anyone busy, and it bounds the time spent on a file that is no spec at all.
_MOST_REPORTED = 1000


def recover(findings: Findings) -> syntax.Spec:
    data = findings.document.root.plain()
    if not isinstance(data, dict):
        keys = wording.listing((f"`{key}`" for key in _STAND_INS), "and")
        findings.report((), "bad-value", f"a spec is a mapping that starts with {keys}")
        findings.raise_if_any()
    data = migration.spec(data)
    while True:
        try:
            return syntax.Spec.model_validate(data)
        except ValidationError as invalid:
            errors = invalid.errors(include_url=False)
        # Unknown keys go first, since a misspelt key also explains a missing one.
        unknown = [error for error in errors if error["type"] == "extra_forbidden"]
        invalid_nodes = {
            path for error in unknown or errors for path in _report(error, data, findings)
        }
        for path in sorted(invalid_nodes, key=len, reverse=True):
            _remove(path, data, findings)


def _report(error: ErrorDetails, data: dict[str, Any], findings: Findings) -> Iterator[KeyPath]:
    """Report one error and repair `data` if that is safe; else yield the node to take out."""
    if len(findings.diagnostics) >= _MOST_REPORTED:
        findings.raise_if_any()
    path, kind = error["loc"], error["type"]
    parent, key = _at(data, path[:-1]), path[-1]
    node = findings.document.find(path)
    if kind == "extra_forbidden":
        _unknown_key(path, parent, findings)
    elif kind == "missing":
        if not findings.incomplete(path[:-1]) or findings.document.find(path) is None:
            findings.report(path[:-1], "missing-key", f"`{key}` is required here; add it")
        yield path if key in _stand_ins(path[:-1]) else path[:-1]
    elif kind == "string_type" and node and node.text and node.value is not None:
        parent[key] = node.text  # `column: 2020` and `version: 1.10` mean the text.
    elif kind == "dict_type" and parent[key] is None:
        parent[key] = {}  # A heading with nothing under it.
    else:
        findings.report(path, "bad-value", _complaint(error))
        yield path


def _unknown_key(path: KeyPath, parent: dict[str, Any], findings: Findings) -> None:
    key, keys = str(path[-1]), _keys(path[:-1])
    value, unknown = parent.pop(key), f"unknown key `{wording.echo(key)}`"
    if reason := key_hints.why_needless(key, keys):
        findings.report(path, "unknown-key", f"{unknown}; remove it, since {reason}", usable=True)
        return
    guess = key_hints.key_meant(key, keys) or wording.closest(key, keys)
    comma = "; put quotes around text that holds a comma" if value is None else ""
    message = f"{unknown}; {wording.suggestion(guess or key, keys)}{comma}"
    findings.report(path, "unknown-key", message, usable=True)
    # A near miss is read as meant, so that what it holds is checked too.
    if guess and guess not in parent and findings.document.find(path):
        parent[guess] = value
        findings.document.respell(path, guess)
    else:
        findings.drop(path)


def _complaint(error: ErrorDetails) -> str:
    name = next(step for step in reversed(error["loc"]) if isinstance(step, str))
    value, context = error["input"], error.get("ctx", {})
    nouns: dict[type, str] = {list: "a list", dict: "a mapping"}
    got = nouns.get(type(value)) or f"`{wording.echo(str(value))}`"
    expected = _EXPECTED.get(error["type"]) or str(context.get("error", ""))
    wants_scalar = expected in ("a number", "a whole number", "true or false")
    if (wants_scalar or error["loc"] == ("format",)) and (hint := key_hints.unquote(value)):
        return f"`{name}` takes {expected or 'a number'}; {hint}"
    if expected == "a whole number" and (code := re.fullmatch(r"(?i)EPSG:+([0-9]+)", str(value))):
        return f"`{name}` takes the code alone; write `{code[1]}`"
    if error["type"] == "literal_error":
        if name == "format" and len(error["loc"]) == 1:
            return f"this release reads `format: 1` to `format: {syntax.FORMAT}`, not {got}"
        options = [
            option
            for annotation in _annotations(error["loc"])
            if get_origin(annotation) is Literal
            for option in get_args(annotation)
        ]
        hint = key_hints.type_hint(str(value), options) if name == "type" else None
        return (
            f"{got} is not allowed for `{name}`; {hint or wording.suggestion(str(value), options)}"
        )
    if value in ([], {}) and (name == "values" or context.get("min_length") == 1):
        return f"`{name}` is empty; list at least one, or remove the key"
    if error["type"] == "model_type" and error["loc"][-2:] == ("parameters", "type"):
        return "`parameters` is no JSON Schema; list the parameters right under it, by name"
    if expected:
        return f"`{name}` takes {expected}, not {'nothing' if value is None else got}"
    return f"`{name}`: {error['msg'][0].lower()}{error['msg'][1:]}".replace(" after validation", "")


def _remove(path: KeyPath, data: dict[str, Any], findings: Findings) -> None:
    # A list goes whole, or the indexes of its other items would no longer match the file.
    while isinstance(path[-1], int):
        path = path[:-1]
    findings.drop(path)
    if isinstance(parent := _at(data, path[:-1]), dict):
        parent.pop(path[-1], None)
        if path[-1] in (stand_ins := _stand_ins(path[:-1])):
            parent[path[-1]] = stand_ins[path[-1]]


def _stand_ins(section: KeyPath) -> Mapping[Any, Any]:
    if not section:
        return _STAND_INS
    return _LAYER_STAND_INS if section[:-1] == ("layers",) else {}


def _at(data: Any, path: KeyPath) -> Any:
    for step in path:
        data = data.get(step) if isinstance(data, dict) else data and data[step]
    return data


def _keys(path: KeyPath) -> list[str]:
    return list(_section(_annotations(path)))


def _annotations(path: KeyPath) -> list[Any]:
    """The declared type at `path`, and all the types inside it."""
    annotation: Any = syntax.Spec
    steps = iter(path)
    for step in steps:
        annotation = _section(list(_unfold(annotation)))[str(step)].annotation
        if any(get_origin(part) in (list, dict) for part in _unfold(annotation)):
            next(steps, None)  # The name or index of an entry.
    return list(_unfold(annotation))


def _unfold(annotation: Any) -> Iterator[Any]:
    yield annotation
    for argument in get_args(annotation):
        yield from _unfold(argument)


def _section(annotations: list[Any]) -> dict[str, FieldInfo]:
    """The fields of the model among `annotations`, by their keys in a spec."""
    model = next(a for a in annotations if isinstance(a, type) and issubclass(a, BaseModel))
    return {field.alias or name: field for name, field in model.model_fields.items()}
