"""Resolves a tool in SQL: its query, what it returns, and its paging."""

from dataclasses import replace

from geocontract.contract import limits, wording
from geocontract.contract.layers import Field, Layer
from geocontract.contract.sql import Placeholder, Sql
from geocontract.contract.surface import Tool
from geocontract.errors import GeocontractError
from geocontract.spec import naming, operations, parameters, prose, syntax
from geocontract.spec.context import Context, check_name
from geocontract.spec.diagnostics import Diagnostic, RuleId
from geocontract.spec.document import Document
from geocontract.spec.storage import beside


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
    sql = Sql(text="", layer=layer, columns=columns, timezone=context.spec.timezone)
    sql = _query(tool, sql, layers, context)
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


def _query(tool: Tool, sql: Sql, layers: dict[str, Layer], context: Context) -> Sql:
    """`sql` says what it returns."""
    from geocontract.spec import sql_columns, sql_text  # These load sqlglot.

    path, findings = ("tools", tool.name), context.findings
    text = _read(tool.name, context)
    if text is None:
        return sql
    place = query_file(findings.document, tool.name)

    def report(at: int, rule: RuleId, message: str) -> None:
        line, column = sql_text.position(text, at)
        found = Diagnostic((*path, "sql"), rule, message, file=place, line=line, column=column)
        findings.diagnostics.append(found)
        findings.drop((*path, "sql"))

    try:
        tokens = sql_text.tokens(text)
    except sql_text.NotAQuery as error:
        report(error.at, "bad-value", str(error))
        return sql
    placeholders = tuple(sql_text.placeholders(tokens))
    for each in placeholders:
        if problem := _unknown(each, tool, layers, context):
            report(each.start, "unknown-name", problem)
    used = {each.name for each in placeholders if each.kind == "parameter"}
    for name in tool.arguments.members.keys() - used:
        message = f"{place} never uses `:{name}`; use it there, or remove the parameter"
        findings.report((*path, "parameters", name), "bad-value", message)
    # A field that is named as a parameter or a layer is not thereby read.
    outside = [t for t in tokens if not any(p.start <= t.start < p.end for p in placeholders)]
    words = tuple(token.word for token in outside)
    sql = replace(sql, text=text[: tokens[-1].end], placeholders=placeholders, words=words)
    # An earlier version of the spec may have had such a fault, and must still be compared.
    is_checked = context.checks_examples and not findings.damaged((*path, "sql"))
    is_unsure = findings.damaged((*path, "returns"))
    sound = {name: each for name, each in layers.items() if not findings.damaged(("layers", name))}
    for at, problem in sql_columns.problems(sql, sound) if is_checked else ():
        if isinstance(at, int):
            report(at, "unknown-name", problem)
        elif not is_unsure:
            key = ("columns", at) if at in sql.columns else ("layer",)
            findings.report((*path, "returns", *key), "unknown-name", problem)
    return sql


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


def query_file(document: Document, tool: str) -> str:
    home = document.declaring(path := ("tools", tool, "sql"))
    written = home.find(path)
    return beside(home.file, (written and written.text) or "")


def _read(tool: str, context: Context) -> str | None:
    try:
        file = query_file(context.findings.document, tool)
        source = context.storage.read(file)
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
    context.findings.report(("tools", tool, "sql"), "bad-value", problem)
    return None
