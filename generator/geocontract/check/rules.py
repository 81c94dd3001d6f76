"""The rules of `lint` and `diff`, by severity. Users write their ids in scripts, so none changes.

docs/lint.md and docs/diff.md say what each means.
"""

from typing import Any, Literal, get_args

from geocontract.contract import wording
from geocontract.spec.diagnostics import Diagnostic, RuleId

Severity = Literal["error", "warning", "breaking", "answers", "prompt"]

RULES: dict[Severity, tuple[str, ...]] = {
    "error": (*get_args(RuleId), "open-object"),
    "warning": (
        *("too-many-tools", "too-many-parameters", "too-many-optional"),
        *("long-description", "long-prompt", "long-enum"),
        *("missing-description", "missing-example", "full-example"),
        *("confusable-tools", "geometry-as-text", "mode-flag", "optional-frame"),
        *("summed-rate", "bare-table", "provider-risk"),
        *("unused-layer", "unused-bound", "unused-service", "unused-type", "unused-unit"),
        *("unbounded-length", "description-mismatch", "not-portable"),
    ),
    "breaking": (
        *("tool-removed", "parameter-removed", "value-removed", "provider-removed"),
        *("layer-removed", "field-removed", "region-removed", "extent-moved"),
        *("parameter-required", "type-changed", "total-refused"),
        *("constraint-tightened", "rule-tightened"),
    ),
    "answers": (
        *("default-changed", "meaning-changed", "unit-changed"),
        *("effect-changed", "query-changed", "request-changed", "result-changed"),
        *("source-changed", "weight-changed", "region-changed"),
    ),
    "prompt": (
        *("tool-added", "parameter-added", "value-added", "provider-added"),
        *("layer-added", "field-added", "region-added", "extent-changed"),
        *("parameter-optional", "constraint-relaxed", "rule-changed", "result-extended"),
        *("tool-deprecated", "wording-changed", "order-changed"),
    ),
}
WARNINGS = RULES["warning"]
SEVERITIES = {rule: grade for grade, rules in RULES.items() for rule in rules}


def severity(found: Diagnostic) -> Severity:
    return SEVERITIES[found.rule]


def plain(found: Diagnostic) -> dict[str, Any]:
    """For `--format json`."""
    about = {"rule": found.rule, "severity": severity(found), "message": found.message}
    place = {"file": found.file, "line": found.line, "column": found.column}
    return about | ({"path": found.subject} if found.subject else {}) | place


def quote(value: object) -> str:
    """Someone else's text as a short code span, which it cannot close."""
    text = value if isinstance(value, str) and value.strip() else wording.literal(value)
    return "`" + wording.echo(text).replace("`", "'") + "`"
