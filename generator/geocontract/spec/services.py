"""Resolves a tool's `http`, and checks each placeholder against the tool's parameters."""

import re
from dataclasses import replace

from geocontract.contract.parameters import Parameter
from geocontract.contract.services import OF_SHAPES, Http, Service, placeholders, texts
from geocontract.contract.surface import Tool
from geocontract.spec import syntax
from geocontract.spec.context import Context, check_name

_PARTS = {"geometry": OF_SHAPES, "bbox": ("bbox",), "array": ("csv",)}
SECRET_NAME = re.compile(
    r"(?i)(x-.*|(api|access|auth|client|.*subscription).?)?(key|token|secret)"
    r"|.*authorization|cookie|password"
)
_NAME_IT = "a secret is never written in a spec; name its variable, as in `{env: MY_SECRET}`"


def check_all(context: Context) -> None:
    findings = context.findings
    for name, service in context.spec.services.items():
        check_name(path := ("services", name), findings)
        if isinstance(service.url, str) and (problem := url_problem(service.url)):
            findings.report((*path, "url"), "bad-value", problem)
        for part, settings in {"headers": service.headers, "query": service.query}.items():
            for key, value in settings.items():
                if isinstance(value, str) and SECRET_NAME.fullmatch(key):
                    findings.report((*path, part, key), "bad-value", _NAME_IT)
                elif part == "headers" and not re.fullmatch(r"[\w-]+", key, re.ASCII):
                    findings.report((*path, part, key), "bad-name", "no header can have this name")


def url_problem(url: str) -> str | None:
    if not re.fullmatch(r"https?://[^\s/?#{}]+[^\s?#{}]*", url):
        return "give an address such as `https://host/path`, with any query under `query`"
    return _NAME_IT if "@" in url.split("/")[2] else None


def resolve(tool: Tool, written: syntax.Tool, context: Context) -> Tool:
    """`tool` has the parameters and the result that the spec declares."""
    path, findings, http = ("tools", tool.name, "http"), context.findings, written.http
    if http is None:
        return tool
    if written.operation or written.sql:
        findings.report(path, "bad-value", "give one of `operation`, `sql` and `http`")
        return tool
    problems = {
        "method": http.method not in ("GET", "POST")
        and tool.effect == "read"
        and f"{http.method} changes something; give the tool its `effect`",
        "body": http.body is not None and http.method == "GET" and "GET has no body; set `method`",
        "path": not re.fullmatch(r"(/[^?#]*)?", http.path)
        and "a path starts with `/`; put what follows `?` under `query`",
        "pick": http.pick and _pick_problem(http.pick),
    }
    for key, problem in problems.items():
        if problem:
            findings.report((*path, key), "bad-value", problem)
    is_read = http.pick or tool.effect == "read"
    if is_read and not written.returns and not findings.incomplete(path[:-1]):
        findings.report(path, "missing-key", "add `returns`, or the whole reply is dropped")
    _check_placeholders(tool, http.model_dump(include={"path", "query", "body"}), context)
    declared = context.spec.services
    if not findings.known(http.service, declared, ("services",), (*path, "service"), "service"):
        return tool
    service = Service(name=http.service, **dict(declared[http.service]))
    return replace(tool, http=Http(service=service, **http.model_dump(exclude={"service"})))


def _pick_problem(pick: str) -> str | None:
    import jmespath

    try:
        jmespath.search(pick, None)  # An unknown function shows only when it is run.
    except jmespath.exceptions.JMESPathTypeError:
        pass
    except jmespath.exceptions.JMESPathError as error:
        return f"this is not JMESPath: {str(error).splitlines()[0].rstrip(':')}"
    return None


def _check_placeholders(tool: Tool, request: dict[str, object], context: Context) -> None:
    owner, findings, used = ("tools", tool.name), context.findings, set()
    if findings.damaged((*owner, "parameters")):
        return
    offered = _offered(tool.arguments, "", None)
    for at, text in texts(request, (*owner, "http")):
        names = placeholders(text)
        used |= {name.partition(".")[0] for name in names}
        if all(findings.known(name, offered, (), at, "placeholder") for name in names):
            optional = [offered[name] for name in names]
            # Otherwise leaving one parameter out would drop the value of another.
            if any(optional) and (at[3] == "path" or len(set(optional)) > 1):
                name = next(filter(None, optional))
                message = f"this needs `{name}`, which may have no value; require it, or give it a"
                findings.report(at, "bad-value", f"{message} `default`")
    for name in tool.arguments.members.keys() - used:
        if not findings.damaged((*owner, "http")):
            message = f"the request never uses `{{{name}}}`; use it there, or remove the parameter"
            findings.report((*owner, "parameters", name), "bad-value", message, usable=True)


def _offered(parent: Parameter, prefix: str, optional: str | None) -> dict[str, str | None]:
    """Each placeholder, with the innermost parameter on its way that may have no value."""
    offered: dict[str, str | None] = {}
    for member in parent.parameters:
        name = prefix + member.name
        lacking = name if member.omitted is not None or member.nullable else optional
        parts = _PARTS.get(member.role or member.type, ())
        offered |= {f"{name}.{part}": lacking for part in parts}
        offered |= _offered(member, f"{name}.", lacking)
        # A ref means nothing to a service.
        if not member.holds("geometry"):
            offered[name] = lacking
    return offered
