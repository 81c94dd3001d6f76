"""A layer's table, as SQL expressions over one of its rows."""

import uuid
from dataclasses import dataclass
from decimal import Decimal, InvalidOperation

from geocontract.backends.postgis import geo
from geocontract.backends.postgis.statement import Statement, quoted
from geocontract.backends.postgis.system_catalog import Relation
from geocontract.contract.layers import Crs, Field, FieldType, Layer
from geocontract.query.selections import Condition
from geocontract.query.text_patterns import substring_pattern
from geocontract.validation.formats import instant

_SQL_TYPES: dict[FieldType, str] = {
    "string": "text",
    "integer": "bigint",
    "number": "float8",
    "boolean": "boolean",
    "date": "date",
    "datetime": "timestamptz",
}
_OPERATORS = {"eq": "=", "ne": "<>", "lt": "<", "lte": "<=", "gt": ">", "gte": ">="}
_BY_CODE_POINT = ' COLLATE "C"'


@dataclass(frozen=True, kw_only=True)
class Table:
    layer: Layer
    relation: Relation
    id_column: str
    ids_are_unique: bool = True
    rows: int = 0
    shapeless: int = 0
    is_curved: bool = False
    only_points: bool = False
    large: tuple[str, ...] = ()
    """The keys of rows with very many vertices, largest first. They only steer joins."""
    key_type: str = "text"
    bow_m: float = 0
    """How far a geodesic edge of some row may stray from that row's box."""
    in_domain: bool = True
    """Whether every row lies where search boxes can find it."""

    @property
    def name(self) -> str:
        return quoted(self.relation.schema, self.relation.name)

    @property
    def source(self) -> str:
        """What follows FROM, before an alias. It holds just the rows that the caller may see."""
        return self.name

    @property
    def crs(self) -> Crs:
        return self.layer.crs

    def carried(self, row: str) -> str:
        """The column that a subquery must pass on, for `raw` and `geometry` to work above it."""
        return self.stored(row)

    def stored(self, row: str) -> str:
        """The column itself, which is what the index knows."""
        return f"{row}.{quoted(self.relation.geometry_column)}"

    def raw(self, row: str) -> str:
        return self.stored(row) + ("::geometry" if self.relation.is_geography else "")

    def located(self, row: str) -> str:
        return f"NOT ST_IsEmpty({self.raw(row)})"

    def geometry(self, row: str) -> str:
        """Flat, straight-edged and valid. Costly, so it is used only after the box test."""
        straight = f"ST_CurveToLine({self.raw(row)})" if self.is_curved else self.raw(row)
        if self.layer.geometry == "point":
            return straight
        return geo.valid(f"ST_Force2D({straight})")

    def key(self, row: str) -> str:
        """Tells rows apart within one statement."""
        return self.id(row) if self.ids_are_unique else f"{row}.ctid"

    def keys(self, keys: tuple[str, ...], statement: Statement) -> str:
        return statement.bind(list(keys), f"{self.key_type}[]")

    def is_among(self, row: str, keys: tuple[str, ...], statement: Statement) -> str:
        return f"{self.key(row)} = ANY({self.keys(keys, statement)})"

    def id(self, row: str) -> str:
        return f"{row}.{quoted(self.id_column)}"

    def sortable_id(self, row: str) -> str:
        if self.relation.stored.columns[self.id_column].type in ("integer", "number"):
            return self.id(row)
        return f"{self.id(row)}::text{_BY_CODE_POINT}"

    def has_id(self, row: str, text: str, statement: Statement) -> str:
        """Compared in the column's own type where possible, so that its index serves."""
        column = self.relation.stored.columns[self.id_column]
        try:
            if column.type == "integer":
                fits = str(int(text)) == text and abs(int(text)) < 2**63
                return (
                    f"{self.id(row)} = {statement.bind(int(text), 'bigint')}" if fits else "false"
                )
            if column.type == "number":
                fits = Decimal(text).is_finite() and abs(Decimal(text).adjusted()) < 300
                return (
                    f"{self.id(row)} = {statement.bind(text, 'text')}::numeric" if fits else "false"
                )
            if column.native == "uuid":
                return f"{self.id(row)} = {statement.bind(uuid.UUID(text), 'uuid')}"
        except (ValueError, InvalidOperation):
            return "false"
        return f"{self.id(row)}::text = {statement.bind(text, 'text')}"

    def label(self, row: str) -> str:
        label = self.layer.label
        return self.value(row, self.layer.fields[label]) if label else "NULL::text"

    def value(self, row: str, field: Field) -> str:
        typed, finite = self._typed(row, field), self._finite(row, field)
        value = f"CASE WHEN {finite} THEN {typed} END" if finite else typed
        return f"({value}){_BY_CODE_POINT}" if field.type == "string" else value

    def passes(self, row: str, condition: Condition, statement: Statement) -> str:
        field, op, operand = condition.field, condition.op, condition.value
        if op == "is_null":
            return f"({self.value(row, field)}) IS {'' if operand else 'NOT '}NULL"
        if op == "matches":
            return (
                f"{self.value(row, field)} ~ {statement.bind(substring_pattern(operand), 'text')}"
            )
        typed, sql_type = self._typed(row, field), _SQL_TYPES[field.type]
        if op == "in":
            listed = statement.bind([_bindable(item, field) for item in operand], f"{sql_type}[]")
            test = f"{typed} = ANY({listed})"
        else:
            ordered = field.type == "string" and op not in ("eq", "ne")
            bound = statement.bind(_bindable(operand, field), sql_type)
            test = f"{typed}{_BY_CODE_POINT if ordered else ''} {_OPERATORS[op]} {bound}"
        return " AND ".join(filter(None, [test, self._finite(row, field)]))

    def _typed(self, row: str, field: Field) -> str:
        if field.column is None:
            return geo.size(self.geometry(row), self.layer.epsg, self.layer.geometry, field)
        column, value = self.relation.stored.columns[field.column], f"{row}.{quoted(field.column)}"
        if column.type == "integer" and field.type in ("integer", "boolean"):
            return value if field.type == "integer" else f"({value} <> 0)"
        if column.type == "string" and field.temporal:
            value = f"nullif({value}::text, '')::timestamptz"
        elif column.native == "float4" and field.type == "number":
            value += "::text"  # So that a stored 0.1 does not become 0.10000000149.
        return f"{value}::{_SQL_TYPES[field.type]}"

    def _finite(self, row: str, field: Field) -> str | None:
        """A test that fails for what JSON cannot carry, which then counts as null."""
        if field.column is None:
            return self.located(row)
        stored, value = (
            self.relation.stored.columns[field.column].type,
            f"{row}.{quoted(field.column)}",
        )
        if stored == "number":
            return f"abs({value})::float8 < 'Infinity'"
        return f"isfinite({value})" if stored in ("date", "datetime") else None


def _bindable(value: object, field: Field) -> object:
    if field.temporal:
        moment = instant(str(value))
        return moment.date() if field.type == "date" else moment
    return float(value) if field.type == "number" and isinstance(value, int) else value
