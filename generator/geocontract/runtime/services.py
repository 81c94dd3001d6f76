"""Sends a request to a service, once, and reads its reply. No secret leaves this module."""

import asyncio
import json
import logging
import os
import re
from contextlib import nullcontext
from contextvars import ContextVar
from typing import Any
from urllib.parse import quote, quote_plus

import httpx
import jmespath

from geocontract.contract import wording
from geocontract.contract.services import Secret, Service
from geocontract.contract.surface import Tool
from geocontract.errors import (
    ArgumentRejected,
    CallFailed,
    FailureCode,
    GeocontractError,
    rejection,
)
from geocontract.runtime import telemetry
from geocontract.runtime.returned import Reader
from geocontract.runtime.service_requests import Request

MOST_BYTES = 8_000_000
"""Of a request's body, and of a reply once it is unpacked."""
_HEADERS = {"Accept": "application/json, */*;q=0.5", "User-Agent": "geocontract"}
_ERROR = "error.message, error, error_message, errors[0].message, errors[0]"
"""Where services put an error that they send as a success."""
_REASON = f"{_ERROR}, message, detail, description, title"
_MESSAGE_LENGTH = 300
# A reply may hold a shorter text by chance, so that is hidden only as a whole word.
_UNMISTAKABLE = 6

logger = logging.getLogger("geocontract")
# These log whole URLs and the headers of replies.
_sending = ContextVar("sending", default=False)
for _name in ("httpx", "httpcore.connection", "httpcore.http11", "httpcore.proxy"):
    logging.getLogger(_name).addFilter(lambda _: not _sending.get())


class _Final(CallFailed):
    """A failure that the same call would not mend, or would make worse."""

    @property
    def retry(self) -> bool:
        return False


class Client:
    """Of one service. It keeps no connection or cookie, so callers share nothing through it."""

    def __init__(self, service: Service, timeout_s: float) -> None:
        self._name, self._timeout_s = service.name, service.timeout_s or timeout_s
        try:
            self._url = httpx.URL(self._read(service.url))
        except httpx.InvalidURL:
            self._url = httpx.URL()
        if self._url.scheme not in ("http", "https") or not self._url.host:
            raise GeocontractError(f"{service.url} is not an http:// or https:// address")
        self._headers = httpx.Headers(_HEADERS)
        self._headers.update({key: self._read(each) for key, each in service.headers.items()})
        given = [(key, self._read(each)) for key, each in service.query.items()]
        self._query = [*self._url.params.multi_items(), *given]
        self._masks = [
            (_echoes(self._read(secret), self._url if secret is service.url else None), str(secret))
            for secret in service.secrets
        ]
        self._certificates = httpx.create_ssl_context()

    def _read(self, setting: str | Secret) -> str:
        if isinstance(setting, str):
            return setting
        value = os.environ.get(setting.env, "").strip()
        if not (value and value.isascii() and value.isprintable()):
            problem = "is not one line of ASCII" if value else "is not set"
            raise GeocontractError(f"the service `{self._name}` needs {setting}, which {problem}")
        return value

    async def send(self, tool: Tool, request: Request) -> tuple[httpx.Response, bytes]:
        """Raises `CallFailed` unless the reply is a success."""
        if len(request.body or b"") > MOST_BYTES:
            raise rejection("arguments", "too_large", "Too large to send. Give a smaller shape.")
        sending = _sending.set(True)
        try:
            with telemetry.suppressed() if self._masks else nullcontext():
                async with asyncio.timeout(self._timeout_s):
                    response, content = await self._exchange(request)
        except httpx.InvalidURL:
            raise rejection("arguments", "too_large", "Too long for a URL. Give less.") from None
        except (httpx.ConnectError, httpx.ProxyError) as error:
            raise self._failure("unavailable", f"cannot be reached ({error})", retry=True) from None
        except TimeoutError:
            late = f"did not finish its reply in {wording.number(self._timeout_s)} s"
            raise self._failure("timeout", late, tool, retry=True) from None
        except httpx.HTTPError as error:
            broken = f"broke off its reply ({type(error).__name__})"
            raise self._failure("unavailable", broken, tool, retry=True) from None
        finally:
            _sending.reset(sending)
        code, wait = response.status_code, response.headers.get("Retry-After")
        status = f"answered {code} {httpx.codes.get_reason_phrase(code)}".strip()
        if code in (408, 429) or code >= 500:
            if wait:
                status += f". Wait {wait} s" if wait.isdecimal() else f". Wait until {wait}"
            raise self._failure("unavailable", status, tool if code >= 500 else None, retry=True)
        if code >= 400:
            # A refusal of this one request, such as a 404, is no outage.
            kind: FailureCode = "unavailable" if code in (401, 403, 407) else "data_mismatch"
            raise self._failure(kind, status + _reason(content))
        if code >= 300:
            raise self._failure("unavailable", f"{status}, and no redirect is followed", tool)
        if len(content) > MOST_BYTES:
            size = f"sent more than the limit of {MOST_BYTES // 10**6} MB"
            raise self._failure("data_mismatch", size, tool)
        return response, content

    async def _exchange(self, request: Request) -> tuple[httpx.Response, bytes]:
        target = request.url(self._url.raw_path.partition(b"?")[0].decode(), self._query)
        url, content = self._url.copy_with(raw_path=target.encode()), bytearray()
        headers = httpx.Headers({"Content-Type": "application/json"} if request.body else {})
        headers.update(self._headers)
        async with (
            httpx.AsyncClient(verify=self._certificates, timeout=None) as client,
            client.stream(request.http.method, url, headers=headers, content=request.body) as reply,
        ):
            async for piece in reply.aiter_bytes():
                content += piece
                if len(content) > MOST_BYTES:
                    break
        return reply, bytes(content)

    def result(self, reader: Reader, response: httpx.Response, content: bytes) -> Any:
        tool = reader.tool
        assert tool.http
        try:
            reply = self._masked(json.loads(content)) if content else None
            picked = jmespath.search(tool.http.pick or "@", reply)
        except (jmespath.exceptions.JMESPathError, TypeError) as unfit:
            problem = f"sent what `pick` cannot read ({wording.echo(str(unfit))})"
            raise self._failure("data_mismatch", problem, tool) from None
        except (ValueError, RecursionError):
            if not tool.returns:
                return None
            kind = response.headers.get("Content-Type", "text").partition(";")[0]
            raise self._failure("data_mismatch", f"sent {kind} that is not JSON", tool) from None
        if (error := _said(_ERROR, reply)) and not _shows_errors(tool):
            raise self._failure("data_mismatch", f"reported an error{error}", tool)
        if picked is None and tool.returns and not tool.returns.nullable:
            empty = "nothing in its reply fits `pick`" if content else "its reply is empty"
            raise self._failure("data_mismatch", f"found nothing: {empty}", tool)
        return self._declared(reader, picked) if tool.returns else None

    def _declared(self, reader: Reader, picked: Any) -> Any:
        tool = reader.tool
        try:
            value = reader.result(picked)
        except CallFailed as unstored:
            problem = f"answered, but its places cannot be stored. {unstored}"
            raise self._failure(unstored.code, problem, tool, retry=unstored.retry) from None
        except ArgumentRejected as broken:
            path, code, message = map(broken.errors[0].get, ("field", "code", "message"))
            what = message if code == "invalid_geometry" else f"does not fit `returns` ({code})"
            raise self._failure(
                "data_mismatch", f"sent a reply whose {path} {what}", tool
            ) from None
        if value in (None, [], {}):
            if picked:
                raise self._failure("data_mismatch", "sent none of what `returns` declares", tool)
            if tool.effect == "read":
                reader.note("nothing_found", "The service found nothing.")
        return value

    def _failure(
        self, code: FailureCode, what: str, sent: Tool | None = None, *, retry: bool = False
    ) -> CallFailed:
        """`sent` is the tool, if the service may have acted on its request."""
        said = self._masked(f"The service {self._name} {what}")[:_MESSAGE_LENGTH]
        message = wording.printable(wording.sentence(said))
        logger.warning("%s", message)
        if sent and sent.effect != "read" and not sent.idempotent:
            return _Final(code, f"{message} The call may have had its effect, so do not repeat it.")
        return CallFailed(code, message) if retry else _Final(code, message)

    def _masked(self, value: Any) -> Any:
        if not self._masks:
            return value
        if isinstance(value, dict):
            return {self._masked(key): self._masked(item) for key, item in value.items()}
        if isinstance(value, str):
            for echo, name in self._masks:
                value = echo.sub(name, value)
        return list(map(self._masked, value)) if isinstance(value, list) else value


def _echoes(secret: str, url: httpx.URL | None) -> re.Pattern[str]:
    """A service may echo a token without its `Bearer`, or a key without its URL."""
    if len(secret) < _UNMISTAKABLE:
        return re.compile(rf"(?<![\w.]){re.escape(secret)}(?!\.?\w)")
    parts = [secret, secret.split()[-1], *([url.password, *url.params.values()] if url else [])]
    long = (part for part in parts if len(part) >= _UNMISTAKABLE)
    spelt = (each for part in long for each in (part, quote(part, safe=""), quote_plus(part)))
    return re.compile("|".join(map(re.escape, spelt)))


def _shows_errors(tool: Tool) -> bool:
    """Whether the author made the service's own word on errors a part of the result."""
    return bool(tool.returns and tool.returns.members.keys() & {"error", "error_message", "errors"})


def _reason(content: bytes) -> str:
    """The service's own words on a refusal, which often say what to ask instead."""
    try:
        return _said(_REASON, json.loads(content))
    except (ValueError, RecursionError):
        return ""


def _said(keys: str, reply: Any) -> str:
    found = jmespath.search(f"[{keys}]", reply) or ()
    return next((f": {each}" for each in found if each and isinstance(each, str)), "")
