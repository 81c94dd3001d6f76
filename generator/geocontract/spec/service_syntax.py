"""The keys of a service, and of a tool's `http`."""

import re
from typing import Annotated, Any

from pydantic import AfterValidator, Field, WithJsonSchema

from geocontract.contract.services import Method, Secret
from geocontract.spec.key_types import Section, Text


def _setting(value: Any) -> str | Secret:
    if isinstance(value, dict) and value.keys() == {"env"}:
        if re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", str(value["env"])):
            return Secret(str(value["env"]))
    elif isinstance(value, str):
        return value
    raise ValueError("text, or `{env: NAME}`")


Setting = Annotated[Any, AfterValidator(_setting), WithJsonSchema({"type": ["string", "object"]})]


class Service(Section):
    url: Setting = Field(description="What each `path` follows. Text, or `{env: NAME}`.")
    headers: dict[str, Setting] = Field({}, description="Sent with every request.")
    query: dict[str, Setting] = Field({}, description="Added to every request's query.")
    timeout_s: float | None = Field(None, gt=0, le=3600, description="Default: the runner's.")


class Http(Section):
    service: str = Field(description="An entry of `services`.")
    method: Method = Field("GET", description="PUT, PATCH and DELETE need an `effect`.")
    path: str = Field("", description="Follows the service's `url`. It may hold placeholders.")
    query: dict[str, Any] = Field({}, description="Its values may hold placeholders.")
    body: Any = Field(None, description="Sent as JSON. Its values may hold placeholders.")
    pick: Text | None = Field(None, description="JMESPath, from the reply to the result.")
