"""Every rule of `lint` and `diff` as a record."""

from dataclasses import dataclass
from typing import Any, Literal, get_args

from geocontract.contract import wording
from geocontract.spec.diagnostics import Diagnostic, RuleId

Severity = Literal["error", "warning", "breaking", "answers", "prompt"]


@dataclass(frozen=True)
class RuleRecord:
    id: str
    """Users write it in specs and CI scripts, so it never changes."""
    severity: Severity
    purpose: str


def _records(severity: Severity, purposes: dict[str, str]) -> dict[str, RuleRecord]:
    return {name: RuleRecord(name, severity, purpose) for name, purpose in purposes.items()}


_STOP_GENERATE = {get_args(name)[0]: purpose for name, purpose in map(get_args, get_args(RuleId))}

LINT = {
    **_records("error", _STOP_GENERATE),
    **_records("error", {"open-object": "A hand-written object refuses keys it does not list."}),
    **_records(
        "warning",
        {
            "too-many-tools": "A model chooses among few tools.",
            "confusable-tools": "No two tools have near names or overlapping descriptions.",
            "missing-description": "Every tool and parameter says what it is for.",
            "long-description": "A description, as its author wrote it, is a few sentences.",
            "long-prompt": "The prompt, which goes with every request, is short.",
            "too-many-parameters": "A tool takes few parameters.",
            "too-many-optional": "A tool leaves few parameters to the model's discretion.",
            "long-enum": "A list of values that is kept by hand is short.",
            "geometry-as-text": "A geometry is a structure that can be checked, never free text.",
            "mode-flag": "No parameter chooses which of several jobs a tool does.",
            "full-example": "An example leaves an optional parameter out, since models copy it.",
            "missing-example": "A tool has a real example, since a made-up one is not shown.",
            "optional-frame": "The CRS of coordinates is always stated, never assumed.",
            "summed-rate": "A number named like a rate, mean or height says if it is `additive`.",
            "bare-table": "A query reads only `{layer}` and standard functions, as a scope needs.",
            "unused-layer": "Every layer can be read by a tool.",
            "unused-bound": "Every entry of `bounds` is used.",
            "unused-service": "Every entry of `services` is called by a tool.",
            "unused-type": "Every entry of `types` is used.",
            "unused-unit": "Every entry of `units.custom` is used.",
            "provider-risk": "The tools keep within the reported limits of providers and hosts.",
            "unbounded-length": "A hand-written text or array has a greatest length.",
            "description-mismatch": "The numbers in a hand-written description are its schema's.",
            "not-portable": "Other providers would take a hand-written definition too.",
        },
    ),
}
WARNINGS = [rule.id for rule in LINT.values() if rule.severity == "warning"]

DIFF = {
    **_records(
        "breaking",
        {
            "tool-removed": "A tool is gone, or its name now stands for another operation.",
            "parameter-removed": "A parameter is gone.",
            "parameter-required": "A parameter must be sent that could be left out, or is new.",
            "type-changed": "A parameter or field no longer takes the type that it took.",
            "value-removed": "A value, predicate, CRS or type of geometry is no longer accepted.",
            "constraint-tightened": "A bound is narrower, or there is a new constraint.",
            "rule-tightened": "A rule rejects a combination of parameters that was allowed.",
            "total-refused": "A field no longer adds up, or a layer keeps more rows apart.",
            "layer-removed": "A layer is gone, or no longer has a position.",
            "field-removed": "A field is gone, or is no longer a stored one.",
            "region-removed": "A saved region is gone, or is now too wide to measure from.",
            "extent-moved": "Part of a layer's old extent is far enough off to count as misread.",
            "provider-removed": "A provider's definitions and calls are no longer served.",
        },
    ),
    **_records(
        "answers",
        {
            "default-changed": "Leaving a parameter out has another default or stated meaning.",
            "meaning-changed": "A value stands for something else.",
            "unit-changed": "The same number is in another unit, or its unit has another name.",
            "effect-changed": "A tool has another `effect`, `idempotent` or `open_world`.",
            "query-changed": "A tool in SQL has another query.",
            "request-changed": "A tool makes another request of a service, or picks another part.",
            "result-changed": "A declared result has lost a key, or may hold other values.",
            "source-changed": "Data has another source, spelling, CRS, time zone, id or label.",
            "weight-changed": "The mean of a field has another `weight`.",
            "region-changed": "A saved region has another shape.",
        },
    ),
    **_records(
        "prompt",
        {
            "tool-added": "There is a new tool.",
            "tool-deprecated": "A tool is withdrawn from the definitions, or offered again.",
            "parameter-added": "There is a new optional parameter.",
            "parameter-optional": "A required parameter may now be left out.",
            "value-added": "Another value, predicate, CRS or type of geometry is accepted.",
            "constraint-relaxed": "A bound or type is wider, or a constraint is gone.",
            "result-extended": "A result is newly declared, has a new key, or holds fewer values.",
            "rule-changed": "The rules differ, and reject nothing that they allowed.",
            "layer-added": "There is a new layer.",
            "field-added": "There is a new field.",
            "region-added": "There is a new saved region.",
            "extent-changed": "A layer's extent differs, and the old one is in or near it.",
            "provider-added": "Definitions are written for another provider.",
            "wording-changed": "A description, example or meaning of a value reads differently.",
            "order-changed": "The same things are listed in another order.",
        },
    ),
}


def severity(found: Diagnostic) -> Severity:
    return (LINT.get(found.rule) or DIFF[found.rule]).severity


def plain(found: Diagnostic) -> dict[str, Any]:
    """For `--format json`."""
    about = {"rule": found.rule, "severity": severity(found), "message": found.message}
    place = {"file": found.file, "line": found.line, "column": found.column}
    return about | ({"path": found.subject} if found.subject else {}) | place


def quote(value: object) -> str:
    """Someone else's text as a short code span, which it cannot close."""
    text = value if isinstance(value, str) and value.strip() else wording.literal(value)
    return "`" + wording.echo(text).replace("`", "'") + "`"
