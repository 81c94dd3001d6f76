"""The author's own words: placeholders to fill, and numbers that should have been placeholders."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

from geocontract.contract import wording
from geocontract.contract.parameters import BOUND_KEYS, Parameter, Rule
from geocontract.spec import numerals
from geocontract.spec.context import Context
from geocontract.spec.diagnostics import KeyPath

_NAME = r"[A-Za-z][\w-]*(?:\.[\w-]+)*"
_PLACEHOLDER = re.compile(
    rf"\{{(?P<literal>\{{{_NAME}\}})\}}|(?<!\{{)\{{(?P<name>{_NAME})\}}(?!\}})", re.ASCII
)


def typed_numbers(text: str) -> Iterator[str]:
    return numerals.free_standing(_PLACEHOLDER.sub("", text))


def escaped(text: str) -> str:
    """`text` as a spec must write it if none of its braces is a placeholder."""
    return re.sub(rf"\{{{_NAME}\}}", r"{\g<0>}", text, flags=re.ASCII)


def forbid_numbers(text: str, path: KeyPath, context: Context) -> None:
    for number in typed_numbers(text):
        message = (
            f"the number {wording.echo(number)} will drift; bounds are worded for you, so drop it "
            "or write a placeholder such as `{limit.max}` or `{a_constant}`"
        )
        context.findings.report(path, "typed-number", message, usable=True)


def fill(
    text: str, path: KeyPath, context: Context, parameters: Mapping[str, Parameter] | None = None
) -> str:
    """`text` with its placeholders filled. `parameters` are those of the tool, by path."""
    if "{" not in text:
        return text.strip()
    values = _placeholders(context, parameters or {})

    def filled(found: re.Match[str]) -> str:
        if found["literal"]:
            return found["literal"]
        name = found["name"]
        head, _, rest = name.partition(".")
        if name not in values:
            _report_unknown(name, values, path, context)
            return found[0]
        if head == "tools" and rest in context.tools:
            _check_offered(rest, path, context)
        elif head in context.bounds and head not in (parameters or {}):
            context.bound(head)
        return values[name]

    return _PLACEHOLDER.sub(filled, text).strip()


class Filler:
    """Fills the texts of one tool or one named type, which may quote the bounds inside `root`."""

    def __init__(self, root: Parameter, context: Context) -> None:
        self._context = context
        self._by_path = {path.replace("[]", ".items"): inner for path, inner in root.walk()}

    def text(self, text: str | None, path: KeyPath) -> str | None:
        return text and fill(text, path, self._context, self._by_path)

    def description(self, text: str, owner: KeyPath) -> str:
        forbid_numbers(text, (*owner, "description"), self._context)
        return self.text(text, (*owner, "description")) or ""

    def parameter(self, parameter: Parameter, path: KeyPath) -> Parameter:
        # A type reads the same in every tool that uses it.
        name = parameter.type_name
        inside, at = (Filler(parameter, self._context), ("types", name)) if name else (self, path)
        is_own = self._context.findings.document.find((*path, "description"))
        return replace(
            parameter,
            description=(self if is_own else inside).description(
                parameter.description, path if is_own else at
            ),
            omitted=self.text(parameter.omitted, (*path, "omitted")),
            items=parameter.items and inside.parameter(parameter.items, (*at, "items")),
            parameters=inside.members(parameter, at),
            any_of=tuple(
                inside.parameter(option, (*at, "one_of", index))
                for index, option in enumerate(parameter.any_of)
            ),
            rules=inside.rules(parameter.rules, at),
        )

    def members(self, parent: Parameter, owner: KeyPath) -> tuple[Parameter, ...]:
        return tuple(self.parameter(p, (*owner, "parameters", p.name)) for p in parent.parameters)

    def rules(self, rules: tuple[Rule, ...], owner: KeyPath) -> tuple[Rule, ...]:
        return tuple(
            replace(
                rule,
                note=self.text(rule.note, (*owner, "rules", index, "note")),
                hint=self.text(rule.hint, (*owner, "rules", index, "hint")),
            )
            for index, rule in enumerate(rules)
        )


def _report_unknown(name: str, names: Iterable[str], path: KeyPath, context: Context) -> None:
    findings, (head, _, rest) = context.findings, name.partition(".")
    sections = [("constants",), ("bounds",), (*path[:2], "parameters")]
    if any(findings.damaged((*section, head)) for section in sections):
        return
    if head == "tools" and rest:
        if findings.lost(rest, ("tools",)):
            return
        message = (
            f"there is no tool `{wording.echo(rest)}`; {wording.suggestion(rest, context.tools)}"
        )
    elif findings.lost(name, ("constants",)):
        return
    else:
        shown = wording.echo(name)
        message = (
            f"there is no placeholder `{shown}` (for the braces themselves write "
            f"`{{{{{shown}}}}}`); {wording.suggestion(name, names)}"
        )
    findings.report(path, "unknown-name", message, usable=True)


def _check_offered(name: str, path: KeyPath, context: Context) -> None:
    retired = {n for n, tool in (context.spec.tools or {}).items() if tool.deprecated}
    owner = path[1] if path[0] == "tools" else None
    # Of a deprecated tool's words, only those on what to use instead send a model anywhere.
    unread = owner in retired and (path[2:] != ("deprecated",) or owner == name)
    if name in retired and not unread:
        message = f"`{name}` is deprecated, so no model is offered it; name what replaces it"
        context.findings.report(path, "bad-value", message, usable=True)


def _placeholders(context: Context, parameters: Mapping[str, Parameter]) -> dict[str, str]:
    values = {name: wording.number(value) for name, value in context.spec.constants.items()}
    for name, owner in {**context.bounds, **parameters}.items():
        for fact in BOUND_KEYS:
            if (value := getattr(owner, fact, None)) is not None:
                values[f"{name}.{fact}"] = wording.literal(value)
    return values | {f"tools.{name}": name for name in context.tools}
