"""A layer as one caller sees it: what its survey found, and SQL expressions over a row."""

from dataclasses import dataclass

from geocontract.backends.postgis import geo
from geocontract.backends.postgis.columns import BY_CODE_POINT, SQL_TYPES, StoredColumn
from geocontract.backends.postgis.source import Source
from geocontract.backends.postgis.statement import Statement, all_of
from geocontract.contract.layers import Crs, Field, Layer
from geocontract.query.selections import AnyOf, Filter
from geocontract.validation.formats import instant

_OPERATORS = {"eq": "=", "ne": "<>", "lt": "<", "lte": "<=", "gt": ">", "gte": ">="}
_OPERATORS |= {"in": "= ANY", "not_in": "<> ALL"}


@dataclass(frozen=True, kw_only=True)
class Table:
    origin: Source
    rows: int = 0
    shapeless: int = 0
    is_hidden: bool = False
    """Whether row-level security applies, and lets no row through."""
    only_points: bool = False
    large: tuple[str, ...] = ()
    """The keys of rows with very many vertices, largest first. They only steer joins."""
    key_type: str = "text"
    bow_m: float = 0
    """How far a geodesic edge of some row may stray from that row's box."""
    in_domain: bool = True
    """Whether every row lies where search boxes can find it."""

    @property
    def layer(self) -> Layer:
        return self.origin.layer

    @property
    def source(self) -> str:
        """What follows FROM, before an alias. It holds just the rows that the caller may see."""
        return self.origin.sql

    @property
    def crs(self) -> Crs:
        return self.layer.crs

    @property
    def is_geography(self) -> bool:
        return self.origin.geometry_column.is_geography

    @property
    def is_indexed(self) -> bool:
        origin = self.origin
        return not origin.locator and origin.geometry_column.name in origin.relation.indexed

    @property
    def ids_are_keys(self) -> bool:
        """Unless a constraint says so, ids that are distinct today need not be tomorrow."""
        relation = self.origin.relation
        return self.origin.id_column in relation.unique or not relation.has_row_ids

    def stored(self, row: str) -> str:
        """Only for the index: its box holds the row's shape, but it may be another shape."""
        return self.origin.indexed(row)

    def carried(self, row: str) -> str:
        """The column that a subquery must pass on, for `raw` and `geometry` to work above it."""
        return self.origin.carried(row)

    def raw(self, row: str) -> str:
        return self.origin.raw(row)

    def located(self, row: str) -> str:
        return f"NOT ST_IsEmpty({self.raw(row)})"

    def geometry(self, row: str) -> str:
        """Flat, straight-edged and valid. Costly, so it is used only after the box test."""
        return self.origin.geometry(row)

    def key(self, row: str) -> str:
        """Tells rows apart within one statement."""
        return self.id(row) if self.ids_are_keys else f"{row}.ctid"

    def keys(self, keys: tuple[str, ...], statement: Statement) -> str:
        return statement.bind(list(keys), f"{self.key_type}[]")

    def is_among(self, row: str, keys: tuple[str, ...], statement: Statement) -> str:
        return f"{self.key(row)} = ANY({self.keys(keys, statement)})"

    def id(self, row: str) -> str:
        return self._id(row).sql

    def sortable_id(self, row: str) -> str:
        return self.id(row) + ("" if self._id(row).is_numeric else f"::text{BY_CODE_POINT}")

    def has_id(self, row: str, text: str, statement: Statement) -> str:
        return self._id(row).is_one_of([text], statement.bind)

    def label(self, row: str) -> str:
        label = self.layer.label
        return self.value(row, self.layer.fields[label]) if label else "NULL::text"

    def value(self, row: str, field: Field) -> str:
        if field.column:
            return self.origin.column(row, field.column, field.join).value(field)
        size = geo.size(self.geometry(row), self.crs, self.layer.geometry, field)
        return f"CASE WHEN {self.located(row)} THEN {size} END"

    def passes(self, row: str, condition: Filter, statement: Statement) -> str:
        if isinstance(condition, AnyOf):
            tests = [self.passes(row, each, statement) for each in condition.conditions]
            return f"({' OR '.join(tests) or 'false'})"
        field, op, operand = condition.field, condition.op, condition.value
        value, sql_type = self.value(row, field), SQL_TYPES[field.type]
        if op == "is_null":
            return f"({value}) IS {'' if operand else 'NOT '}NULL"
        if condition.pattern is not None:
            return f"{value} ~ {statement.bind(condition.pattern, 'text')}"
        if isinstance(operand, list):
            bound = statement.bind([_bindable(item, field) for item in operand], f"{sql_type}[]")
        else:
            bound = statement.bind(_bindable(operand, field), sql_type)
        test = f"{_OPERATORS[op]} ({bound})"
        if not field.column or (field.type == "string" and op not in ("eq", "in")):
            return f"{value} {test}"
        # The column is left as bare as it can be, so that an index on it serves.
        column = self.origin.column(row, field.column, field.join)
        typed = column.typed(field)
        tested = column.exactly(typed, test) if field.type == "string" else f"{typed} {test}"
        return all_of([tested, *column.is_present(field)])

    def _id(self, row: str) -> StoredColumn:
        return self.origin.column(row, self.origin.id_column)


def _bindable(value: object, field: Field) -> object:
    if field.temporal:
        moment = instant(str(value))
        return moment.date() if field.type == "date" else moment
    return float(value) if field.type == "number" and isinstance(value, int) else value
