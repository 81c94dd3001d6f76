"""Turns each operation of an OpenAPI 3 document into a tool that makes its request."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from geocontract.check.rules import quote
from geocontract.check.tools_json.json_file import JsonFile
from geocontract.check.tools_json.schemas import Reader, SchemaNode, follow
from geocontract.contract.parameters import UNSET
from geocontract.errors import GeocontractError
from geocontract.from_tools import spatial
from geocontract.from_tools.declarations import Declaration, Translator, portable_name
from geocontract.spec.document import parse
from geocontract.spec.services import SECRET_NAME, url_problem

_EFFECTS: dict[str, dict[str, Any]] = {
    "get": {},
    "post": {"effect": "write"},
    "put": {"effect": "write", "idempotent": True},
    "patch": {"effect": "write"},
    "delete": {"effect": "destructive", "idempotent": True},
}
_JSON = re.compile(r"application/(.*\+)?json|\*/\*")
_IN_PATH = re.compile(r"\{(.*?)\}")
# pygeoapi sends a JSON Schema for this, and declares something else.
_MISDECLARED = {"$ref": "#/components/responses/Queryables"}
_OF_REPLIES = ("type", "description", "nullable", "omitted", "items", "parameters", "one_of")


def read(path: Path) -> dict[str, Any]:
    try:
        source = path.read_bytes()
    except OSError as error:
        raise GeocontractError(f"cannot read {path}: {error.strerror}") from error
    is_json = source.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"{")
    found = _mapping(JsonFile(path).value if is_json else parse(source, str(path)).root.plain())
    if not str(found.get("openapi")).startswith("3."):
        fix = "; convert it from Swagger 2 first" if "swagger" in found else ""
        raise GeocontractError(f"{path} is not an OpenAPI 3 document{fix}")
    return found


@dataclass
class Api:
    name: str
    document: dict[str, Any]
    service: Declaration = field(default_factory=Declaration)

    def __post_init__(self) -> None:
        server = _mapping(next(iter(_list(self.document.get("servers"))), None))
        url = str(server.get("url", ""))
        for name, variable in _mapping(server.get("variables")).items():
            url = url.replace(f"{{{name}}}", str(_mapping(variable).get("default")))
        self.service["url"] = url
        if url_problem(url):
            self.service["url"] = self.variable("url")
            ending = f", ending in {quote(url)}" if url.startswith("/") else ""
            self.service.losses.append(f"set {self.service['url']['env']} to its address{ending}")

    def variable(self, name: str) -> dict[str, str]:
        return {"env": re.sub(r"\W+", "_", f"{self.name}_{name}", flags=re.ASCII).upper()}

    def add_secret(self, where: Any, name: str) -> None:
        part = "query" if where == "query" else "headers"
        name, variable = "Cookie" if where == "cookie" else name, self.variable(name)
        if name not in self.service.setdefault(part, {}):
            self.service[part][name] = variable
            self.service.losses.append(f"set {variable['env']} to the whole value of {quote(name)}")

    def resolved(self, part: Any) -> dict[str, Any]:
        """What a `$ref` leads to. One that leads out of the document stays as it is."""
        for _ in range(10):
            part = follow(str(_mapping(part).get("$ref", "")), self.document)[0] or part
        return _mapping(part)

    def operations(self) -> Iterator["Operation"]:
        for path, item in _mapping(self.document.get("paths")).items():
            for method, written in (item := self.resolved(item)).items():
                if method in _EFFECTS and isinstance(written, dict):
                    yield Operation(self, method, path, written, item)


@dataclass
class Operation:
    api: Api
    method: str
    path: str
    written: dict[str, Any]
    shared: dict[str, Any]
    """What holds for every operation of its path."""
    _schemas: dict[str, Any] = field(default_factory=dict)
    _required: list[str] = field(default_factory=list)
    _sent: dict[str, tuple[str, str]] = field(default_factory=dict)
    """By the name of each parameter, the part of the request that has it, and its name there."""
    _query: dict[str, Any] = field(default_factory=dict)
    _joined: set[str] = field(default_factory=set)
    _tool: Declaration = field(default_factory=Declaration)

    @property
    def name(self) -> str:
        made_up = "_".join([self.method, *re.findall(r"[A-Za-z0-9]+", self.path)])
        return str(self.written.get("operationId") or made_up)

    def tool(self) -> Declaration:
        tool, written = self._tool, self.written
        if written.get("servers") or self.shared.get("servers"):
            raise GeocontractError("it has a server of its own")
        said = (str(written.get(key) or "").strip() for key in ("summary", "description"))
        if description := "\n".join(dict.fromkeys(filter(None, said))):
            tool["description"] = description
        tool |= _EFFECTS[self.method]
        if self.method == "post":
            tool.todo.append("POST is taken to write; if the tool only reads, remove `effect`")
        returns = self._returns()
        has_places = returns is not None and spatial.has_places(returns)
        for parameter in self._parameters():
            self._add_parameter(parameter, has_places)
        has_members = self._add_body()
        whole = {"type": "object", "properties": self._schemas, "required": self._required}
        tool |= Translator(Reader(whole, (), self.api.document)).arguments()
        if any(each.was for _, each in tool.walk()):
            raise GeocontractError("a key inside its body has a name that providers refuse")
        tool["http"] = self._request(has_members)
        tool |= {"returns": returns} if returns else {}
        self._add_secrets()
        return tool

    def _request(self, has_members: bool) -> Declaration:
        parts: dict[str, Any] = {"path": {}, "query": self._query, "body": {}, "whole": {}}
        for name, member in self._tool["parameters"].items():
            if self._sent[name][0] in ("path", "query"):
                member.pop("nullable", None)
        for name, placeholder in spatial.checked(self._tool, self._joined).items():
            where, key = self._sent[name]
            parts[where][key] = f"{{{placeholder}}}"
        path = _IN_PATH.sub(lambda found: parts["path"].get(found[1], found[0]), self.path)
        http = Declaration(service=self.api.name, method=self.method.upper(), path=path)
        http |= {"query": self._query} if self._query else {}
        if has_members or parts["whole"]:
            http["body"] = parts["whole"].get("body", parts["body"])
        return http

    def _parameters(self) -> list[dict[str, Any]]:
        found = {("path", n): {"in": "path", "name": n} for n in _IN_PATH.findall(self.path)}
        given = [*_list(self.shared.get("parameters")), *_list(self.written.get("parameters"))]
        for parameter in map(self.api.resolved, given):
            if "name" in parameter:
                found[str(parameter.get("in")), str(parameter["name"])] = parameter
            elif ("path", name := str(parameter.get("$ref")).rpartition("/")[2]) not in found:
                self._tool.losses.append(f"{quote(name)} is left out, as it is in another file")
        return list(found.values())

    def _add_parameter(self, parameter: dict[str, Any], has_places: bool) -> None:
        name, where = str(parameter["name"]), parameter.get("in")
        raw = parameter.get("schema", _json_schema(parameter) or {"type": "string"})
        node = Reader(raw, (), self.api.document).root.plain
        formats = [each for each in node.values if each in ("json", "geojson")]
        if where == "query" and name in ("f", "format") and formats:
            default = node.keywords.get("default")
            self._query[name] = default if default in formats else formats[0]
        elif where != "path" and SECRET_NAME.fullmatch(name):
            self.api.add_secret(where, name)
        elif why := _unsendable(parameter, node, has_places):
            if parameter.get("required"):
                raise GeocontractError(f"it needs {quote(name)}, which {why}")
            self._tool.losses.append(f"{quote(name)} is left out, as it {why}")
        else:
            about = {key: parameter[key] for key in ("description", "example") if key in parameter}
            is_required = where == "path" or parameter.get("required") is True
            usable = self._add(str(where), name, about | {"allOf": [raw]}, is_required)
            if "array" in node.types and (where == "path" or parameter.get("explode") is False):
                self._joined.add(usable)

    def _add_body(self) -> bool:
        """Whether the body is an object, whose keys are then parameters."""
        if not (body := self.api.resolved(self.written.get("requestBody"))):
            return False
        if (raw := _json_schema(body)) is None:
            raise GeocontractError("its body is not JSON")
        keywords = Reader(raw, (), self.api.document).root.keywords
        members = keywords.get("properties", {})
        if not members or "coordinates" in members or keywords.keys() & {"anyOf", "oneOf"}:
            self._add("whole", "body", raw, True)
            return False
        for name, member in members.items():
            if not member.keywords.get("readOnly"):
                self._add("body", name, member, name in keywords.get("required", ()))
        return True

    def _add(self, where: str, name: str, schema: Any, is_required: bool) -> str:
        usable = portable_name(name.replace("-", "_"), self._schemas, ())
        self._schemas[usable], self._sent[usable] = schema, (where, name)
        self._required += [usable] if is_required else []
        return usable

    def _returns(self) -> Declaration | None:
        replies = _mapping(self.written.get("responses"))
        code = min((code for code in replies if str(code)[:1] == "2"), default="default", key=str)
        reply = self.api.resolved(written := replies.get(code))
        if self.method != "get" and not reply.keys() & {"content", "$ref", "properties"}:
            return None
        raw = reply if "properties" in reply else _json_schema(reply)
        if raw is None and reply.get("content"):
            raise GeocontractError("its reply is not JSON")
        reader = Reader({} if written == _MISDECLARED else raw, (), self.api.document)
        is_vague = not (reader.root.members or reader.root.branches or reader.root.items)
        if is_vague and "application/geo+json" in _mapping(reply.get("content")):
            reader = Reader(spatial.GEOJSON)
        returns = Translator(reader, is_result=True).value(reader.root) or Declaration(type="any")
        for path, each in returns.walk():
            each |= {"omitted": UNSET} if "default" in each and path else {}
            # A reply is not refused for a bound, but a tag still tells a union's forms apart.
            is_tag = len(each.get("values", ())) == 1
            for key in each.keys() - {*_OF_REPLIES, *(["values"] if is_tag else [])}:
                del each[key]
            is_unlisted = each.get("type") == "map" and path.rpartition(".")[2] == "geometry"
            if is_unlisted or spatial.is_geometry(each):
                spatial.retype(each, type="place")
        return returns

    def _add_secrets(self) -> None:
        choices = _list(self.written.get("security", self.api.document.get("security"))) or [{}]
        schemes = _mapping(_mapping(self.api.document.get("components")).get("securitySchemes"))
        for name in _mapping(choices[0]) if all(choices) else ():
            scheme = self.api.resolved(schemes.get(name))
            self.api.add_secret(scheme.get("in"), str(scheme.get("name", "Authorization")))


def _unsendable(parameter: dict[str, Any], node: SchemaNode, has_places: bool) -> str:
    where, style = parameter.get("in"), parameter.get("style", "form")
    if where not in ("path", "query"):
        return f"is a {where}"
    is_nested = "array" if "content" in parameter else "object"
    if is_nested in node.types or style not in ("form", "simple"):
        return "is written in a style that is not supported"
    if parameter["name"] == "bbox-crs" or (parameter["name"] == "crs" and has_places):
        return "would take shapes out of degrees"
    return ""


def _json_schema(holder: dict[str, Any]) -> Any:
    """None if there is no JSON among its `content`."""
    content = _mapping(holder.get("content")).items()
    found = (_mapping(each).get("schema", {}) for kind, each in content if _JSON.match(str(kind)))
    return next(found, None)


def _list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def _mapping(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}
