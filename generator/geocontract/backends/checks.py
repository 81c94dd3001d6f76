"""The rules about data. Backends report facts, and calls, `init` and `verify` judge them here."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from geocontract.backends import meshes
from geocontract.contract import wording
from geocontract.contract.layers import Crs, Field, FieldType, Join, Layer, LayerKind
from geocontract.contract.notes import Note
from geocontract.errors import CallFailed
from geocontract.validation.formats import instant

KINDS: tuple[LayerKind, ...] = ("point", "line", "polygon")
"""In order of dimension."""
INCOMPLETE = "incomplete"
SYNC = "run `geocontract sync`"

# The stored types that each type of field can be read from. Values are checked as they are read.
_READABLE: dict[FieldType, tuple[FieldType, ...]] = {
    "string": ("string", "integer", "date"),
    "integer": ("integer", "number"),
    "number": ("number", "integer"),
    "boolean": ("boolean", "integer"),
    "date": ("date", "datetime", "string"),
    "datetime": ("datetime", "date", "string"),
}
OTHER_ID = "set `id` to a column that is filled and distinct"

RowName = Callable[[int], str]
"""Names a row by its position, so that the data's owner can find it."""


@dataclass(frozen=True)
class Column:
    native: str
    """The type as the file format or the database names it."""
    type: FieldType | None
    """None for what no field can expose, such as an array or a blob."""


@dataclass(frozen=True, kw_only=True)
class Stored:
    """What a file or table declares about itself."""

    columns: dict[str, Column]
    crs: Crs | None = None
    """As the spec gives it, if the two are the same CRS."""
    kind: LayerKind | None = None
    """None if the data does not declare one type of geometry."""
    key: str | None = None
    """The primary key, or the name of the file's feature id if it has one."""
    joins: dict[str, dict[str, Column]] = field(default_factory=dict)
    """The columns of each of the layer's lookup tables."""
    reads_text: bool = False
    """Whether a field of any type can be read from text."""
    needs_id: bool = False
    """Whether rows have no ids unless the spec names a column."""
    needs_distinct_ids: bool = False
    """Whether rows that share an id cannot be told apart."""
    has_geometry_column: bool = False
    """If so, a table needs none of the columns in which its file kept the geometry."""

    def column(self, name: str | None, join: str | None = None) -> Column | None:
        return (self.joins.get(join, {}) if join else self.columns).get(name) if name else None


@dataclass
class Rows:
    """Some rows that have a thing in common."""

    count: int = 0
    first: str = ""
    """Which is the first, if that is known. Like `values`, it is never shown to a model."""
    values: list[Any] = field(default_factory=list)
    """A few of the values in question."""

    def add(self, mask: Any, name: RowName) -> "Rows":
        if mask.any():
            self.first = self.first or name(int(mask.argmax()))
            self.count += int(mask.sum())
        return self

    def __bool__(self) -> bool:
        return self.count > 0

    def __str__(self) -> str:
        values = wording.examples(self.values) if self.values else ""
        details = "; ".join(filter(None, [values, self.first and f"first in {self.first}"]))
        return f"{rows(self.count)} ({details})" if details else rows(self.count)


@dataclass
class Facts:
    """What a pass over the rows found. A backend leaves alone what it did not look for."""

    rows: int = 0
    crss: dict[Crs | None, str] = field(default_factory=dict)
    """Each CRS that a row gives itself, and the first such row."""
    kinds: defaultdict[LayerKind, Rows] = field(default_factory=lambda: defaultdict(Rows))
    meshes: Rows = field(default_factory=Rows)
    impossible: Rows = field(default_factory=Rows)
    """With a position that the CRS cannot hold, or a geometry that cannot be read."""
    invalid: Rows = field(default_factory=Rows)
    null_ids: Rows = field(default_factory=Rows)
    repeated_ids: Rows = field(default_factory=Rows)

    def crs(self, stored: Stored) -> Crs | None:
        return None if len(self.crss) > 1 else next(iter(self.crss), stored.crs)

    @property
    def is_mostly_impossible(self) -> bool:
        return self.impossible.count > sum(each.count for each in self.kinds.values())

    @property
    def present_kinds(self) -> list[LayerKind]:
        return [kind for kind in KINDS if self.kinds[kind]]


@dataclass(frozen=True)
class Problem:
    key: tuple[str, ...]
    """The key of the layer's spec that it bears on."""
    rule: str
    text: str
    """Fit for a model to read: it names no row, no value and no column that the spec does not."""
    fix: str
    rows: Rows | None = None
    fact: Any = None
    """What `key` should be, where the data leaves no doubt."""
    breaks_calls: bool = True

    def __str__(self) -> str:
        """For the data's owner."""
        return f"{self.text}{f' in {self.rows}' if self.rows else ''}; {self.fix}"


def judge(layer: Layer, stored: Stored, facts: Facts | None = None) -> Iterator[Problem]:
    """All that is amiss with the data of `layer`, as far as the facts go."""
    yield from columns(layer, stored)
    yield from judge_rows(layer, stored, facts or Facts())


def judge_rows(layer: Layer, stored: Stored, facts: Facts) -> Iterator[Problem]:
    if layer.has_own_geometry:
        yield from _crs(layer, stored, facts)
        yield from _geometry(layer, stored, facts)
    yield from _ids(layer, stored, facts)


def _crs(layer: Layer, stored: Stored, facts: Facts) -> Iterator[Problem]:
    from geocontract.geo import crs  # Loads pyproj.

    key, found = ("crs" if layer.crs_definition else "epsg",), facts.crs(stored)
    if len(facts.crss) > 1:
        each = sorted(f"{crs.name(c) if c else 'none'} in {row}" for c, row in facts.crss.items())
        fix = f"move them into one with ST_Transform ({wording.listing(each, 'and')})"
        yield Problem(key, "mixed-frames", "its rows are in different CRSs", fix)
    elif found is None or not crs.is_known(found):
        text = "the data has no known CRS" + (f" (it is in SRID {found})" if found else "")
        yield Problem(key, "no-frame", text, "assign its true one with UpdateGeometrySRID")
    elif found != layer.crs:
        text = f"the data is in {crs.name(found)}, where the spec says {crs.name(layer.crs)}"
        yield Problem(key, "frame-differs", text, SYNC, fact=found)
    elif bad := facts.impossible:
        text = f"it holds positions that cannot be in {crs.name(found)}"
        fix = "those rows have no geometry, so correct them"
        if is_most := facts.is_mostly_impossible:
            text += f" ({_cause(bad, found)})"
            fix = "give their true CRS as `epsg`, or to `init` as `--crs`, or correct the columns"
        yield Problem(key, "impossible-position", text, fix, bad, breaks_calls=is_most)


def _cause(impossible: Rows, system: Crs) -> str:
    from geocontract.geo import crs

    if not impossible.values:
        return "they cannot be read; `decimal` or the columns may be wrong"
    x, y = impossible.values[0]
    if not crs.is_geographic(system):
        return "they are probably in another CRS or unit"
    if abs(x) <= 90 and abs(y) <= 180:
        return "x and y are probably swapped"
    return "they are probably in a projected CRS"


def _geometry(layer: Layer, stored: Stored, facts: Facts) -> Iterator[Problem]:
    key, kinds = ("geometry",), facts.present_kinds or [stored.kind or layer.kind]
    if facts.meshes:
        yield Problem(key, "unreadable", meshes.PROBLEM, meshes.FIX, facts.meshes)
    elif layer.geometry not in kinds:
        held = wording.listing((f"{kind}s" for kind in kinds), "and")
        text = f"the data holds {held}, where the spec says {layer.geometry}s"
        fact, fix = (kinds[0], SYNC) if len(kinds) == 1 else (None, "make a layer of each kind")
        yield Problem(key, "geometry-differs", text, fix, fact=fact)
    elif others := [kind for kind in kinds if kind != layer.geometry]:
        text = f"it mixes {layer.geometry}s with {others[0]}s, which are"
        fix = "write `other_geometries: skip`, and make a layer of each kind"
        yield Problem(key, "mixed-geometry", text, fix, facts.kinds[others[0]], breaks_calls=False)
    if facts.invalid:
        fix = "calls repair them each time, so fix them with ST_MakeValid or in a GIS"
        text = "the shape is invalid"
        yield Problem(key, "invalid-shapes", text, fix, facts.invalid, breaks_calls=False)


def columns(layer: Layer, stored: Stored) -> Iterator[Problem]:
    """The columns that the spec names and the data lacks, or has in a type that will not do."""
    for key, role, name, join in named_columns(layer):
        present = stored.joins.get(join, {}) if join else stored.columns
        is_spare = stored.has_geometry_column and key[0] in layer.geometry_columns
        if name not in present and not is_spare:
            guess = wording.closest(name, present)
            fix = f"name another in `{key[-1]}`, or remove it from the spec"
            fix = f"did you mean `{key[-1]}: {wording.literal(guess)}`?" if guess else fix
            # Other columns are not the model's to know.
            recased = (guess or "").lower() == name.lower()
            hint = " (one differs only in letter case)" if recased else ""
            text = f"the column {wording.literal(name)} for {role} is missing{hint}"
            yield Problem(key, "missing-column", text, fix)
    for each in layer.fields.values():
        column = stored.column(each.column, each.join)
        if column and not _is_readable(each, column, stored):
            text = (
                f"the field {each.name} is of type {each.type}, but its column is {column.native}"
            )
            fix = SYNC if column.type else "no field can hold that, so remove it"
            key = ("fields", each.name, "type")
            yield Problem(key, "type-differs", text, fix, fact=column.type)


def named_columns(layer: Layer) -> Iterator[tuple[tuple[str, ...], str, str, str | None]]:
    """Each column that the spec names: the key that does, its role, its name and its join."""
    if layer.id:
        yield ("id",), "the id", layer.id, None
    for key, name in layer.geometry_columns.items():
        yield (key,), "the geometry", name, None
    if by := layer.located_by:
        for name in by.columns:
            yield ("located_by", "column"), "`located_by`", name, by.join
    for name in layer.skip_rows:
        yield ("skip_rows",), "`skip_rows`", name, None
    for join in layer.joins.values():
        yield ("joins", join.name, "column"), f"the join {join.name}", join.column, None
        yield ("joins", join.name, "key"), f"the key of {join.name}", join.key, join.name
    for each in layer.fields.values():
        if each.column:
            yield ("fields", each.name, "column"), f"the field {each.name}", each.column, each.join


def _is_readable(declared: Field, column: Column, stored: Stored) -> bool:
    is_text = column.type == "string" or (column.type == "integer" and bool(declared.format))
    return column.type in _READABLE[declared.type] or (stored.reads_text and is_text)


def _ids(layer: Layer, stored: Stored, facts: Facts) -> Iterator[Problem]:
    key, column = ("id",), stored.column(layer.id)
    if layer.id is None and stored.needs_id:
        text = "it has no primary key of one column, so the spec must give `id`"
        yield Problem(key, "no-id", text, OTHER_ID)
    if column and column.type is None:
        yield Problem(key, "no-id", f"a column of type {column.native} is no id", OTHER_ID)
    if facts.null_ids:
        yield Problem(key, "null-ids", "there is no id", OTHER_ID, facts.null_ids)
    if repeats := facts.repeated_ids:
        text, breaks = "its ids repeat", stored.needs_distinct_ids
        yield Problem(key, "repeated-ids", text, OTHER_ID, repeats, breaks_calls=breaks)


def repeated_keys(source: Join | Layer, repeats: Rows) -> Iterator[Problem]:
    """`source` is a lookup table, or the layer that locates another."""
    if not repeats:
        return
    key: tuple[str, ...]
    if isinstance(source, Join):
        key, text = ("joins", source.name, "key"), f"the join {source.name} repeats a key"
    else:
        key, text = ("located_by", "layer"), f"{source.name}, which locates it, repeats an id"
    yield Problem(key, "repeated-keys", text, "keep one row for each", repeats)


def unknown_keys(layer: Layer, unknown: Rows, keyed: int, covered: float = 0) -> Iterator[Problem]:
    """Of the `keyed` rows of a located table that have a key, the `unknown` name no feature.

    `covered` is the share of the features that some row names.
    """
    if not (unknown and layer.located_by):
        return
    by, is_most = layer.located_by.layer, 2 * unknown.count > keyed
    if layer.skips_other_geometries and (not is_most or covered > 0.5):
        return
    text, fix = f"the key names no feature of {by}", "those rows have no geometry, so correct them"
    if is_most:
        cause = "they compare as text, so leading zeros may have been lost"
        text = f"most keys name no feature of {by} ({cause})"
        fix = "try `match: loose`, or `other_geometries: skip` if they are of other places"
    yield Problem(("located_by", "column"), "unknown-keys", text, fix, unknown, None, is_most)


def unreadable_values(declared: Field, misfits: Rows | None = None) -> Problem:
    text = f"the field {declared.name} holds a value that is not of type {declared.type}"
    spelling = "give its `format`, " if declared.numeric or declared.temporal else ""
    fix = f"correct it, {spelling}or list it in `nulls`"
    return Problem(("fields", declared.name, "type"), "type-differs", text, fix, misfits)


def unreadable_note(layer: Layer, declared: Field) -> Note:
    message = (
        f"A null {declared.name} here may be a stored value that is not a valid {declared.type}"
    )
    return Note(code="unreadable_value", message=f"{message}; {layer.name} has some.")


class Mismatch(CallFailed):
    problems: tuple[str, ...] = ()


def mismatch(layer: Layer, *problems: str) -> CallFailed:
    message = f"The layer {layer.name} does not match its spec: {'; '.join(problems)}."
    error = Mismatch("data_mismatch", f"{message} Whoever maintains these tools must fix that.")
    error.problems = problems
    return error


def require(layer: Layer, problems: Iterable[Problem]) -> None:
    """Fail the call if any problem would make its answer wrong."""
    if texts := [problem.text for problem in problems if problem.breaks_calls]:
        raise mismatch(layer, *texts)


def rows(count: int) -> str:
    return "1 row" if count == 1 else f"{count:,} rows"


def moment(text: str) -> datetime:
    """A stored date or time. GDAL has long written them with slashes."""
    return instant(text.replace("/", "-"))


def kind_of(geometry_type: str | None) -> LayerKind | None:
    name = (geometry_type or "").lower()
    kinds: dict[str, LayerKind] = {"point": "point", "polygon": "polygon", "surface": "polygon"}
    kinds |= {"string": "line", "curve": "line"}
    return next((kind for word, kind in kinds.items() if word in name), None)
