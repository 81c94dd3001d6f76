"""Fills a tool's `http` with the arguments of a call. A model's value is only ever a value."""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import quote, urlencode

from geocontract.contract import wording
from geocontract.contract.parameters import BBOX_SIDES, REFERENCE, Parameter
from geocontract.contract.services import PLACEHOLDER, Http, placeholders
from geocontract.contract.surface import Tool
from geocontract.errors import rejection
from geocontract.operations.planner import Plan, Planner
from geocontract.query.selections import Shape
from geocontract.runtime.executor import Executor

_OMITTED: Any = object()
_PLAIN_IN_PATHS = "!$&'()*+,;=:@%"


@dataclass(frozen=True)
class Request:
    http: Http
    path: str
    """Percent-encoded."""
    query: list[tuple[str, str]]
    body: bytes | None

    def url(self, base: str, added: Iterable[tuple[str, object]]) -> str:
        """`added` is the service's own query."""
        query = urlencode([*added, *self.query], safe=",$", quote_via=quote)
        return (base.rstrip("/") + self.path if self.path else base) + (query and f"?{query}")

    def __str__(self) -> str:
        """With each secret as the name of its variable."""
        service = self.http.service
        first = f"{self.http.method} {self.url(str(service.url), service.query.items())}"
        headers = [f"{key}: {value}" for key, value in service.headers.items()]
        return "\n".join([first, *headers, *(["", self.body.decode()] if self.body else [])])


def of(tool: Tool, arguments: dict[str, Any], executor: Executor | None) -> Request:
    assert tool.http
    http, filler = tool.http, _Filler(tool, arguments, executor)
    query = [
        (key, _text(item))
        for key, value in filler.filled(http.query).items()
        for item in (value if isinstance(value, list) else [value])
        if item is not None
    ]
    path = "/".join(map(filler.segment, http.path.split("/")))
    body = filler.filled(http.body)
    has_body = http.body is not None and body is not _OMITTED
    return Request(http, path, query, json.dumps(body).encode() if has_body else None)


@dataclass
class _Filler:
    tool: Tool
    arguments: dict[str, Any]
    executor: Executor | None
    _shapes: dict[str, dict[str, Any]] = field(default_factory=dict)

    def filled(self, template: Any) -> Any:
        if isinstance(template, dict):
            pairs = ((key, self.filled(item)) for key, item in template.items())
            return {key: value for key, value in pairs if value is not _OMITTED}
        if isinstance(template, list):
            # An item that has lost all its keys goes too, as an optional stop of a route does.
            items = ((self.filled(item), item and isinstance(item, dict)) for item in template)
            return [new for new, had_keys in items if new is not _OMITTED and (new or not had_keys)]
        if not isinstance(template, str):
            return template
        values = [self._value(name) for name in placeholders(template)]
        if values and PLACEHOLDER.fullmatch(template):
            return values[0]
        if any(value is _OMITTED or value is None for value in values):
            return _OMITTED
        return PLACEHOLDER.sub(lambda found: found[1] or _text(self._value(found[2])), template)

    def segment(self, template: str) -> str:
        def encoded(found: re.Match[str]) -> str:
            if found[1]:
                return found[1]
            value = self._value(found[2])
            items = value if isinstance(value, list | tuple) else [value]
            return ",".join(quote(_text(item), safe="") for item in items)

        text = quote(PLACEHOLDER.sub(encoded, template), safe=_PLAIN_IN_PATHS)
        # No encoding protects these: a server may read even `%2E%2E` as a step up.
        if text in ("", ".", "..") and (names := placeholders(template)):
            message = "This goes in the path of a URL, so it may not be empty, `.` or `..`."
            raise rejection(names[0], "bad_format", message)
        return text

    def _value(self, name: str) -> Any:
        declared, steps = self.tool.arguments, name.split(".")
        value: Any = self.arguments
        for at, step in enumerate(steps):
            if value is None or value is _OMITTED:
                return _OMITTED
            if step not in declared.members:
                return self._part(".".join(steps[:at]), declared, value, step)
            declared, value = declared.members[step], value.get(step, _OMITTED)
        return value

    def _part(self, path: str, declared: Parameter, value: Any, part: str) -> Any:
        """A tuple is an array in JSON, and one value with commas in a query."""
        if declared.type != "geometry":
            return tuple(value[side] for side in BBOX_SIDES) if part == "bbox" else _text(value)
        if path not in self._shapes:
            self._shapes[path] = self._facts(path, value)
        return self._shapes[path][part]

    def _facts(self, path: str, region: dict[str, Any]) -> dict[str, Any]:
        from geocontract.runtime import places  # Loads shapely.

        if region["type"] != REFERENCE or not (executor := self.executor):
            return places.facts(Shape(region), None)
        planner = Planner(self.tool, self.arguments, executor.surface, executor.results.load)
        if isinstance(target := planner.region(path, region), Shape):
            return places.facts(target, None)
        return executor.run(Plan(None, []), lambda session: places.facts(target, session))


def _text(value: Any) -> str:
    if isinstance(value, list | tuple):
        return ",".join(map(_text, value))
    if isinstance(value, float):
        return wording.number(value)
    return value if isinstance(value, str) else json.dumps(value, separators=(",", ":"))
