"""Resolves a tool in SQL: its query, what it returns, and its paging."""

from dataclasses import replace
from pathlib import PurePosixPath, PureWindowsPath

from geocontract.contract import limits, wording
from geocontract.contract.layers import Field, Layer
from geocontract.contract.sql import Placeholder, Sql
from geocontract.contract.surface import Tool
from geocontract.errors import GeocontractError
from geocontract.spec import naming, operations, parameters, prose, sql_text, syntax
from geocontract.spec.context import Context, check_name
from geocontract.spec.diagnostics import Diagnostic, RuleId


def resolve(tool: Tool, written: syntax.Tool, layers: dict[str, Layer], context: Context) -> Tool:
    """`tool` has the parameters that the spec declares."""
    path, findings = ("tools", tool.name), context.findings
    if written.effect != "read":
        findings.report((*path, "effect"), "bad-value", "a tool in SQL only reads; remove this")
    paging = parameters.resolve_all(operations.paging(context), (*path, "built-in"), context)
    for taken in (each.name for each in paging if each.name in tool.arguments.members):
        message = f"a tool in SQL is given `{taken}` and is paged for you; remove or rename this"
        findings.report((*path, "parameters", taken), "bad-name", message)
    layer, columns = _returns(tool.name, written, layers, context)
    sql = replace(_query(tool, str(written.sql), layers, context), layer=layer, columns=columns)
    fields = {name for each in sql.layers if each in layers for name in layers[each].fields}
    sql = replace(sql, words=tuple(sorted(fields.intersection([*sql.words, *columns]))))
    return replace(tool, sql=sql, parameters=(*tool.parameters, *paging))


def _returns(
    name: str, written: syntax.Tool, layers: dict[str, Layer], context: Context
) -> tuple[str | None, dict[str, Field]]:
    path, findings, returns = ("tools", name, "returns"), context.findings, written.returns
    if not returns or not (returns.layer or returns.columns):
        if not findings.damaged(path):
            message = "a tool in SQL needs `returns`, with a `layer`, `columns` or both"
            findings.report(path, "missing-key", message)
        return None, {}
    for key in sorted(returns.model_fields_set - {"layer", "columns"}):
        message = "a tool in SQL returns a `layer`, `columns` or both; remove this"
        findings.report((*path, key), "bad-value", message)
    taken: tuple[str, ...] = ()
    if returns.layer and findings.known(
        returns.layer, layers, ("layers",), (*path, "layer"), "layer"
    ):
        taken = ("ref", "id", *layers[returns.layer].fields)
    columns = {}
    for column, declared in (returns.columns or {}).items():
        at = (*path, "columns", column)
        check_name(at, findings)
        if column in taken:
            message = f"each feature has its own `{column}`; remove this, or choose another name"
            findings.report(at, "bad-name", message)
        columns[column] = Field(
            name=column,
            type=declared.type,
            column=column,
            unit=declared.unit and naming.check_unit(column, declared.unit, at, context),
            description=prose.fill(declared.description, (*at, "description"), context),
        )
    return returns.layer, columns


def _query(tool: Tool, file: str, layers: dict[str, Layer], context: Context) -> Sql:
    path, findings = ("tools", tool.name), context.findings
    text = _read(tool.name, file, context)
    if text is None:
        return Sql(text="")

    def report(at: int, rule: RuleId, message: str) -> None:
        line, column = sql_text.position(text, at)
        place = beside(findings.document.file, file)
        found = Diagnostic((*path, "sql"), rule, message, file=place, line=line, column=column)
        findings.diagnostics.append(found)
        findings.drop((*path, "sql"))

    try:
        tokens = sql_text.tokens(text)
    except sql_text.NotAQuery as error:
        report(error.at, "bad-value", str(error))
        return Sql(text="")
    placeholders = tuple(sql_text.placeholders(tokens))
    for each in placeholders:
        if problem := _unknown(each, tool, layers, context):
            report(each.start, "unknown-name", problem)
    used = {each.name for each in placeholders if each.kind == "parameter"}
    for name in tool.arguments.members.keys() - used:
        message = f"{file} never uses `:{name}`; use it there, or remove the parameter"
        findings.report((*path, "parameters", name), "bad-value", message)
    # A field that is named as a parameter or a layer is not thereby read.
    outside = [t for t in tokens if not any(p.start <= t.start < p.end for p in placeholders)]
    words = tuple(token.word for token in outside)
    return Sql(text=text[: tokens[-1].end], placeholders=placeholders, words=words)


def _unknown(used: Placeholder, tool: Tool, layers: dict[str, Layer], context: Context) -> str:
    is_layer = used.kind == "layer"
    names = layers if is_layer else tool.arguments.members
    section = ("layers",) if is_layer else ("tools", tool.name, "parameters")
    if used.name in names or context.findings.lost(used.name, section):
        return ""
    if not is_layer and used.name in operations.paging(context):
        return f"the rows are paged for you; remove `:{used.name}`"
    fix = wording.suggestion(used.name, names)
    return f"there is no {used.kind} `{wording.echo(used.name)}`; {fix}"


def beside(spec: str, file: str) -> str:
    """The name of a file that a spec names, whether the spec is a path or `REV:path`."""
    return spec[: max(map(spec.rfind, "/\\:")) + 1] + file


def _read(name: str, file: str, context: Context) -> str | None:
    try:
        if PurePosixPath(file).root or PureWindowsPath(file).drive:
            raise GeocontractError("give a path relative to the spec")
        source = context.read_file(beside(context.findings.document.file, file))
        if len(source) > limits.SPEC_BYTES:
            raise GeocontractError(f"{file} is larger than a spec may be")
        if b"\0" in source:
            raise UnicodeError
        # A checkout's line endings must not change the generated package.
        return source.decode("utf-8-sig").replace("\r\n", "\n")
    except GeocontractError as error:
        problem = str(error)
    except UnicodeError:
        problem = f"{file} is not UTF-8 text; save it as that"
    except (OSError, ValueError) as error:
        reason = error.strerror if isinstance(error, OSError) else error
        problem = f"cannot read {wording.echo(file)} ({reason}); `sql` names a file beside the spec"
    context.findings.report(("tools", name, "sql"), "bad-value", problem)
    return None
