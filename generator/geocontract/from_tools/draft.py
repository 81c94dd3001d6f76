"""Drafts the spec, and corrects it by the generator's own errors until it generates."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from geocontract.catalog import names
from geocontract.catalog.yaml_literals import inline
from geocontract.check.rules import quote
from geocontract.check.tools_json import envelopes
from geocontract.check.tools_json.envelopes import Definition
from geocontract.check.tools_json.json_file import JsonFile
from geocontract.check.tools_json.schemas import Reader
from geocontract.contract import limits, wording
from geocontract.contract.parameters import UNSET
from geocontract.emit.generate import Draft
from geocontract.emit.templates import Templates
from geocontract.errors import GeocontractError
from geocontract.from_tools import openapi, pattern_samples, spatial, spec_text
from geocontract.from_tools.declarations import Declaration, Translator, portable_name
from geocontract.spec import resolve, syntax
from geocontract.spec.diagnostics import Diagnostic, SpecError
from geocontract.spec.tools import IGNORABLE
from geocontract.validation.json_input import UNSTORABLE

_ANY = {"type": "any"}
_NOT_CARRIED = ("_meta", "icons", "allowed_callers")


@dataclass
class ImportedSpec:
    name: str
    tools: dict[str, Declaration] = field(default_factory=dict)
    service: Declaration | None = None
    """The one that an OpenAPI document describes. It has the name of the spec."""
    providers: list[str] = field(default_factory=lambda: list(resolve.PROVIDERS))
    left_out: list[str] = field(default_factory=list)
    templates: Templates = field(default_factory=Templates)

    @property
    def warnings(self) -> list[str]:
        """What was left out, and each way in which a tool differs from its definition."""
        warnings = [f"Left out {reason}" for reason in self.left_out]
        services = [("services", self.service)] if self.service else []
        for name, tool in [*services, *self.tools.items()]:
            places = defaultdict(list)
            for path, declared in tool.walk():
                for loss in declared.losses:
                    places[loss].append(path)
            for loss, (first, *more) in places.items():
                where = f"{name}.{first}".rstrip(".") + (f" and {len(more)} more" if more else "")
                warnings.append(wording.printable(f"Check {where}: {loss}"))
        return warnings

    def text(self, only: str | None = None) -> str:
        return self.templates.text(
            "init/from_tools.yaml.jinja",
            format=syntax.FORMAT,
            name=inline(self.name),
            providers=self.providers != list(resolve.PROVIDERS) and inline(self.providers),
            left_out=self.left_out,
            flag="--from-openapi" if self.service else "--from-tools",
            service=self.service and spec_text.lines(f"{inline(self.name)}:", self.service, "  "),
            tools=[
                spec_text.lines(f"{inline(name)}:", self.tools[name], "  ")
                for name in ([only] if only else self.tools)
            ],
        )

    def leave_out(self, what: str, why: object) -> None:
        self.left_out.append(wording.printable(f"{what}: {why}"))


def draft(path: Path) -> ImportedSpec:
    definitions = envelopes.read(_storable(JsonFile(path).value), str(path))
    spec = ImportedSpec(names.slug(path.name.partition(".")[0], "tools"))
    _add(spec, [(each.name, partial(_tool, each)) for each in definitions])
    return _finished(spec)


def from_openapi(path: Path, only: Sequence[str] = ()) -> ImportedSpec:
    name = names.slug(path.name.partition(".")[0], "api")
    api = openapi.Api(name, spatial.with_standard_parts(_storable(openapi.read(path))))
    spec, operations = ImportedSpec(name, service=api.service), list(api.operations())
    for wanted in set(only) - (known := {each.name for each in operations}):
        fix = wording.suggestion(wanted, sorted(known))
        raise GeocontractError(f"{path} has no operation {quote(wanted)}; {fix}")
    _add(spec, [(each.name, each.tool) for each in operations if not only or each.name in only])
    has_refs = any(map(spatial.has_places, spec.tools.values()))
    parts = (each for tool in spec.tools.values() for each in tool["parameters"].values())
    for each in (each for each in parts if each.get("type") == "geometry"):
        if has_refs:
            each["type"] = "region"
            each |= {"many": False} if each.get("geometries") == ["Point"] else {}
        else:
            each.todo.append("once the spec has layers, make this a `region`, which takes refs too")
    return _finished(spec)


def _add(spec: ImportedSpec, makers: list[tuple[str, Callable[[], Declaration]]]) -> None:
    originals = {original for original, _ in makers}
    for original, make in makers:
        name = _tool_name(original, spec.tools, originals)
        try:
            spec.tools[name] = tool = make()
            if name != original:
                tool.losses.append(f"it was {quote(original)}, a name that is refused or taken")
            for _, declared in tool.walk():
                if declared.get("type") == "null":
                    declared["type"] = "any"
                    declared.losses.append("it is not held to null")
            # Alone first, since an error that stops the reading would hide whose it is.
            while name in spec.tools and (errors := _errors(spec, name)):
                _correct(spec, errors)
        except (GeocontractError, RecursionError) as error:
            spec.tools.pop(name, None)
            why = error.diagnostics[0].message if isinstance(error, SpecError) else error
            spec.leave_out(f"the tool {quote(original)}", why)


def _finished(spec: ImportedSpec) -> ImportedSpec:
    while spec.tools and (errors := _errors(spec)):
        _correct(spec, errors)
    if not spec.tools:
        raise GeocontractError("\n".join([*spec.warnings, "No tool can be imported."]))
    return spec


def _storable(value: Any) -> Any:
    """Without NUL and lone surrogates, which a spec cannot hold."""
    if isinstance(value, dict):
        return {_storable(key): _storable(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_storable, value))
    return UNSTORABLE.sub("", value) if isinstance(value, str) else value


def _tool_name(name: str, taken: dict[str, Declaration], originals: set[str]) -> str:
    stem = name if name[:1].isalpha() and name[:1].isascii() else f"tool_{name}"
    usable = portable_name(stem, taken, originals - {stem})
    # Each tool has files named for it, and some disks ignore letter case.
    clashes = usable.lower() in map(str.lower, taken)
    return _tool_name(f"{usable[:60]}_{len(taken)}", taken, originals) if clashes else usable


def _tool(definition: Definition) -> Declaration:
    written, tool = definition.written, Declaration()
    hints = written.get("annotations")
    hints = hints if isinstance(hints, dict) else {}
    if isinstance(title := written.get("title") or hints.get("title"), str):
        tool["title"] = title
    if definition.description.strip():
        tool["description"] = definition.description.strip()
    if hints.get("readOnlyHint") is not True:
        tool["effect"] = "destructive" if hints.get("destructiveHint") is True else "write"
        if hints.get("idempotentHint") is True:
            tool["idempotent"] = True
        if hints.keys().isdisjoint({"readOnlyHint", "destructiveHint"}):
            tool.todo.append("the definition gives no `effect`; if the tool only reads, remove it")
        elif "destructiveHint" not in hints:
            tool["effect"] = "destructive"  # As MCP reads the lack of that hint.
    if hints.get("openWorldHint") is False:
        tool["open_world"] = False
    if written.get("defer_loading") is True:
        tool["deferred"] = True
    tool.losses += [f"its {quote(key)} is left out" for key in _NOT_CARRIED if written.get(key)]
    if definition.examples:
        tool["example"] = definition.examples[0]
    arguments = Translator(definition.schema).arguments()
    tool |= arguments
    tool.losses += arguments.losses
    output = Reader(written.get("outputSchema") or written.get("output_schema") or False)
    if returns := Translator(output, is_result=True).value(output.root):
        returns.pop("default", None)
        tool["returns"] = returns
    return tool


def _errors(spec: ImportedSpec, only: str | None = None) -> list[Diagnostic]:
    resolved = resolve.resolve(spec.text(only).encode(), "the draft")
    if not only and not resolved.findings.diagnostics:
        Draft(resolved, spec.templates)
    return sorted(set(resolved.findings.diagnostics))


def _correct(spec: ImportedSpec, errors: list[Diagnostic]) -> None:
    """Each pass changes something: a tool whose errors have no correction is left out."""
    by_tool = defaultdict(list)
    for error in errors:
        provider = error.message.partition(" ")[0]
        if error.rule == "provider-limit" and provider in resolve.PROVIDERS:
            if provider in spec.providers:
                spec.providers.remove(provider)
                spec.leave_out(f"the provider `{provider}`", error.message.partition(";")[0])
        elif len(error.path) > 1 and error.path[0] == "tools":
            by_tool[str(error.path[1])].append(error)
        else:
            raise SpecError([error])
    for name, found in by_tool.items():
        # From the last, so that taking a value out of a list moves none that is still to come.
        corrected = [_corrected(spec.tools[name], error) for error in reversed(found)]
        if not any(corrected):
            del spec.tools[name]
            spec.leave_out(f"the tool {quote(name)}", found[0].message)


def _corrected(tool: Declaration, error: Diagnostic) -> bool:
    declared, rest = _owner(tool, error.path[2:])
    key = rest[0] if rest else None
    if error.rule in IGNORABLE:
        declared.todo.append(error.message)
        before = tool.get("ignore", [])
        tool["ignore"] = sorted({*before, error.rule})
        return error.rule not in before
    if key == "description" and declared is tool and len(tool.get("description", "")) > 1:
        _shorten(tool)
    elif key == "values" and len(rest) > 1 and len(declared["values"]) > 1:
        del declared["values"][rest[1]]
    elif key in ("default", "example", "pattern", "title", "rules") and key in declared:
        was = declared.pop(key)
        if key == "default":
            declared["omitted"] = UNSET
        remarks = declared.losses if key in ("pattern", "rules") else declared.todo
        remarks.append(f"the {key} {quote(was)} is left out, as {error.message}")
    elif error.path[2:3] == ("returns",) and tool.pop("returns", _ANY) != _ANY:
        tool |= {"returns": Declaration(**_ANY)} if "http" in tool else {}
        tool.losses.append(f"its output schema is left out, as {error.message}")
    else:
        return error.rule == "bad-example" and _add_examples(declared)
    return True


def _owner(tool: Declaration, path: tuple[Any, ...]) -> tuple[Declaration, tuple[Any, ...]]:
    """The innermost declaration on a path, and the rest of the path."""
    owner, rest = tool, path
    node: Any = tool
    for taken, step in enumerate(path, start=1):
        try:
            node = node[step]
        except (LookupError, TypeError):
            break
        if isinstance(node, Declaration):
            owner, rest = node, path[taken:]
    return owner, rest


def _shorten(tool: Declaration) -> None:
    """Moves the end of a description into a comment, cutting between sentences if it can."""
    text = tool["description"]
    most = min(len(text), limits.TOOL_DESCRIPTION_LENGTH) * 9 // 10
    ends = [found.start() for found in re.finditer(r"(?<=[.!?])\s|\n\n", text[:most])]
    cut = ends[-1] if ends and ends[-1] > most // 2 else max(text.rfind(" ", 0, most), most // 2)
    tool["description"] = text[:cut].rstrip()
    loss = f"its description is cut to fit {limits.TOOL_DESCRIPTION_LENGTH} characters"
    if loss not in tool.losses:
        tool.losses.append(loss)
    tool.todo.insert(0, f"this was cut: {text[cut:].strip()}")


def _add_examples(owner: Declaration) -> bool:
    added = False
    for _, declared in owner.walk():
        if "pattern" in declared and not (
            declared.keys() & {"example", "values"} or declared.has_sample
        ):
            lengths = declared.get("min_length", 0), declared.get("max_length")
            if (text := pattern_samples.matching(declared["pattern"], *lengths)) is not None:
                declared["example"], declared.has_sample, added = text, True, True
                declared.todo.append("this example is made up from the pattern; give a real one")
    return added
