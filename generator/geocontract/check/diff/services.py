"""Compares the requests of two tools that call a service."""

from collections.abc import Iterator

from geocontract.check.diff.change import Location
from geocontract.contract.services import Http
from geocontract.spec.diagnostics import Diagnostic


def compare(old: Http | None, new: Http | None, where: Location) -> Iterator[Diagnostic]:
    if not (old and new):
        if old or new:
            yield where.change(
                "request-changed", f"it {'now' if new else 'no longer'} calls a service"
            )
        return
    for key in ("method", "path", "query", "body", "pick"):
        if getattr(old, key) != getattr(new, key):
            yield where.inside(key).change("request-changed", f"its `{key}` changed")
    for key in ("url", "headers", "query"):
        if getattr(old.service, key) != getattr(new.service, key):
            yield where.inside("service").change("request-changed", f"it has another `{key}`")
