"""Finds and renders templates. The user's folder comes first, and `builtin/` reaches past it."""

import json
import re
import traceback
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import jinja2
from pydantic import ValidationError

from geocontract.contract import wording
from geocontract.emit import identifiers, markdown
from geocontract.emit.dialect import Dialect
from geocontract.errors import GeocontractError
from geocontract.spec import document
from geocontract.spec.diagnostics import SpecError

_PROVIDER = re.compile(r"providers/([A-Za-z0-9][\w.-]*)\.json\.jinja")
_KEPT = re.compile(r"(?!outputs/|\.).*\.jinja|providers/.*\.yaml")
_OUTPUT = re.compile(r"outputs/([\w-]+)/((?:[^_./][^/]*/)*[^_./][^/]*)\.jinja")


class Templates:
    def __init__(self, own: Path | Mapping[str, str] | None = None) -> None:
        """`own` is the user's folder, or the text of each template in it by its name."""
        packaged = jinja2.PackageLoader("geocontract_templates", "")
        self._own = (
            jinja2.FileSystemLoader(own, encoding="utf-8-sig")
            if isinstance(own, Path)
            else jinja2.DictLoader(own or {})
        )
        self._loader = jinja2.ChoiceLoader(
            [self._own, packaged, jinja2.PrefixLoader({"builtin": packaged})]
        )
        self._names = self._loader.list_templates()
        self._text = jinja2.Environment(
            loader=self._loader,
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
            keep_trailing_newline=True,
            auto_reload=False,
        )
        self._text.filters.update(
            camel=identifiers.camel,
            closed=wording.closed,
            code=markdown.code,
            counted=wording.count,
            json=compact,
            listing=wording.listing,
            literal=wording.literal,
            markdown=markdown.line,
            number=wording.number,
            passage=markdown.passage,
            python=repr,
            sentence=wording.sentence,
            source=source,
            span=wording.span,
        )
        self._text.tests.update(attribute=identifiers.is_attribute)
        # Every {{ value }} of a JSON template is encoded, so no template has to escape anything.
        self._json = self._text.overlay(finalize=_encoded)

    @property
    def own(self) -> dict[str, str]:
        """The user's templates and dialects. A package keeps them, to render a scope's view."""
        texts = {}
        for name in filter(_KEPT.fullmatch, self._own.list_templates()):
            with _blaming(name):
                texts[name] = self._own.get_source(self._text, name)[0]
        return texts

    def text(self, template: str, /, **variables: Any) -> str:
        with _blaming(template):
            return self._text.get_template(template).render(variables)

    def data(self, template: str, /, **variables: Any) -> Any:
        with _blaming(template):
            return json.loads(self._json.get_template(template).render(variables))

    def providers(self) -> list[str]:
        return [found[1] for name in self._names if (found := _PROVIDER.fullmatch(name))]

    def outputs(self) -> dict[str, dict[str, str]]:
        """For each output, the template of each file that it writes."""
        outputs: dict[str, dict[str, str]] = {}
        for found in filter(None, map(_OUTPUT.fullmatch, self._names)):
            outputs.setdefault(found[1], {})[found[2]] = found[0]
        return outputs

    def dialect(self, provider: str) -> Dialect:
        name = f"providers/{provider}.yaml"
        with _blaming(name):
            has_record = name in self._names
            return Dialect.model_validate(self._record(name) if has_record else {})

    def _record(self, name: str) -> dict[str, Any]:
        """A dialect's keys. With `like`, they change those of a built-in provider."""
        text = self._loader.get_source(self._text, name)[0]
        parsed = document.parse(text.encode(), name)
        if parsed.diagnostics:
            raise SpecError(parsed.diagnostics)
        record = dict(parsed.root.plain() or {})
        base = record.pop("like", None)
        return (self._record(f"builtin/providers/{base}.yaml") if base else {}) | record


@contextmanager
def _blaming(template: str) -> Iterator[None]:
    try:
        yield
    except GeocontractError:
        raise
    except ValidationError as error:
        errors = (f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors())
        raise GeocontractError(f"{template}: {'; '.join(errors)}") from error
    except json.JSONDecodeError as error:
        raise GeocontractError(f"{template}: what it renders is not JSON: {error}") from error
    except Exception as error:  # A user's template can raise anything.
        frames = [f for f in traceback.extract_tb(error.__traceback__) if ".jinja" in f.filename]
        where = f"{frames[-1].filename}:{frames[-1].lineno}" if frames else template
        raise GeocontractError(f"{where}: {type(error).__name__}: {error}") from error


def compact(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, allow_nan=False, separators=(",", ":"))


def source(value: Any) -> str:
    """JSON to stand in source code, where some compilers end a line at an unprintable character."""
    text = json.dumps(value, ensure_ascii=False, allow_nan=False)
    return "".join(c if c.isprintable() else json.dumps(c)[1:-1] for c in text)


def _encoded(value: Any) -> str:
    return compact(str(value) if isinstance(value, jinja2.Undefined) else value)
