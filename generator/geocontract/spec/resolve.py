"""From the bytes of a spec to its surface."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from geocontract.contract import wording
from geocontract.contract.layers import LONLAT
from geocontract.contract.surface import Surface, Units
from geocontract.declarations.registry import BUILT_IN
from geocontract.errors import GeocontractError
from geocontract.spec import (
    bounds,
    document,
    extents,
    includes,
    layers,
    operations,
    parameters,
    prose,
    services,
    syntax,
    tools,
)
from geocontract.spec.context import Context, check_name
from geocontract.spec.document import Document
from geocontract.spec.findings import Findings
from geocontract.spec.recovery import recover
from geocontract.spec.storage import Disk, Storage

# What a spec means where a key is left out. These never change.
PREDICATES = ("intersects", "within", "contains", "dwithin", "nearest")
GEOMETRIES = ("Point", "LineString", "Polygon", "MultiPolygon")
PROVIDERS = (
    "openai-chat",
    "openai-responses",
    "anthropic",
    "gemini",
    "gemini-openapi",
    "bedrock",
    "mistral",
    "ollama",
    "mcp",
)

_VERSION = re.compile(r"(0|[1-9][0-9]*)(\.(0|[1-9][0-9]*)){2}(-[0-9A-Za-z.-]+)?(\+[0-9A-Za-z.-]+)?")


@dataclass(frozen=True)
class Resolved:
    surface: Surface
    """Whole only if there are no findings. Otherwise it lacks the tools that have errors."""
    findings: Findings
    written: syntax.Spec
    used_bounds: frozenset[str]


def read(path: Path) -> Resolved:
    try:
        source = Disk().read(str(path))
    except GeocontractError as error:
        advice = "" if os.path.lexists(path) else " `geocontract init` drafts a spec."
        raise GeocontractError(f"{error}.{advice}") from error
    return resolve(source, str(path))


def revised(whole: Document, file: str, source: bytes) -> Resolved:
    """The spec as it would be if one of its files held `source`."""
    sources = {name: part.source for name, part in whole.files.items()} | {file: source}
    return resolve(sources[whole.file], whole.file, storage=Disk(sources))


def resolve(
    source: bytes, file: str, *, checks_examples: bool = True, storage: Storage | None = None
) -> Resolved:
    """`storage` has the other files that the spec names."""
    storage = storage or Disk()
    findings = Findings(includes.merged(document.parse(source, file), storage))
    spec = recover(findings)
    _check_heading(spec, findings)
    units = spec.units.into(Units)
    predicates = tuple(dict.fromkeys(spec.predicates or PREDICATES))
    written_tools = spec.tools or _default_tools(spec, predicates, findings)
    frames = spec.frames or default_frames(layers.epsg_codes(spec))
    context = Context(
        spec=spec,
        findings=findings,
        units=units,
        bounds=bounds.resolve(spec.bounds, units, findings),
        frames=tuple(dict.fromkeys(frames)),
        geometries=tuple(dict.fromkeys(spec.geometries or GEOMETRIES)),
        tools=written_tools,
        checks_examples=checks_examples,
        storage=storage,
    )
    found = layers.resolve(context)
    if findings.damaged(("frames",)) or findings.damaged(("layers",)):
        from geocontract.geo import crs  # Loads pyproj.

        context.frames = tuple(filter(crs.is_known, context.frames)) or (LONLAT,)
    regions = {name: layers.region(name, r, found, context) for name, r in spec.regions.items()}
    resolved_tools = {
        name: tools.resolve(name, tool, found, predicates, context)
        for name, tool in written_tools.items()
        if spec.tools or any(map(BUILT_IN[str(tool.operation)].reads, found.values()))
    }
    parameters.check_types(context)
    services.check_all(context)
    surface = Surface(
        name=spec.name,
        version=spec.version,
        description=prose.fill(spec.description, ("description",), context),
        units=units,
        bounds={
            name: bound
            for name, bound in context.bounds.items()
            if name in spec.bounds or name in context.used_bounds
        },
        constants=spec.constants,
        predicates=predicates if found else (),
        frames=context.frames,
        lists_frames=bool(spec.frames),
        geometries=context.geometries,
        regions=regions,
        layers=found,
        tools={n: tool for n, tool in resolved_tools.items() if not findings.damaged(("tools", n))},
        providers=tuple(dict.fromkeys(spec.providers or PROVIDERS)),
        timezone=spec.timezone,
        extent=extents.read(spec.extent, ("extent",), findings) if spec.extent else None,
    )
    return Resolved(surface, findings, spec, frozenset(context.used_bounds))


def default_frames(codes: list[int]) -> tuple[int, ...]:
    return tuple(dict.fromkeys([LONLAT, *sorted(codes)]))


def _check_heading(spec: syntax.Spec, findings: Findings) -> None:
    if not re.fullmatch(r"\w[\w .-]{0,63}", spec.name):
        message = "a spec's name is at most 64 letters, digits, spaces, dots and hyphens"
        findings.report(("name",), "bad-name", message)
    if not _VERSION.fullmatch(spec.version):
        short = re.fullmatch(r"[0-9]+(\.[0-9]+)?", spec.version)
        guess = f"{spec.version}{'.0' * (2 - spec.version.count('.'))}" if short else "1.0.0"
        message = f"`{wording.echo(spec.version)}` is not MAJOR.MINOR.PATCH; write, say, `{guess}`"
        findings.report(("version",), "bad-value", message)
    for name in spec.constants:
        check_name(("constants", name), findings)
    for name in spec.units.custom:
        check_name(("units", "custom", name), findings)
    for index, epsg in enumerate(spec.frames or ()):
        layers.check_crs(epsg, ("frames", index), findings)
    retired = spec.tools and all(tool.deprecated for tool in spec.tools.values())
    if retired and not findings.incomplete(("tools",)):
        message = "every tool is deprecated, so there is nothing to offer; add what replaces them"
        findings.report(("tools",), "bad-value", message, usable=True)
    folded: dict[str, str] = {}
    for name in spec.tools or ():
        # Each tool has files named for it, and some disks ignore letter case.
        if (first := folded.setdefault(name.lower(), name)) != name:
            findings.report(("tools", name), "bad-name", f"only case tells this from `{first}`")


def _default_tools(
    spec: syntax.Spec, predicates: tuple[str, ...], findings: Findings
) -> dict[str, syntax.Tool]:
    if not spec.layers:
        if not any(map(findings.damaged, [("tools",), ("layers",)])):
            findings.report((), "missing-key", "there is nothing to offer; add `layers` or `tools`")
        return {}
    return {
        name: syntax.Tool.model_validate({"operation": tool["operation"]})
        for name, tool in operations.declarations().items()
        if set(predicates) - set(BUILT_IN[tool["operation"]].without_predicates)
    }
