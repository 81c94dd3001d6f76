"""A layer as one caller sees it: what is known of its rows, and SQL over the alias `ROW`."""

from dataclasses import dataclass
from functools import cached_property

from geocontract.backends.postgis.column_sql import SQL_TYPES, StoredColumn, date_part
from geocontract.backends.postgis.measures import Measures, coordinate
from geocontract.backends.postgis.source import Source
from geocontract.backends.postgis.statement import Statement, all_of
from geocontract.backends.postgis.transaction import Transaction
from geocontract.contract.layers import Crs, Extent, Field, Layer
from geocontract.query.date_parts import DatePart
from geocontract.query.selections import AnyOf, Filter
from geocontract.validation.formats import instant

ROW = "t"
_SMALL = 20_000
_OPERATORS = {"eq": "=", "ne": "<>", "lt": "<", "lte": "<=", "gt": ">", "gte": ">="}
_OPERATORS |= {"in": "= ANY", "not_in": "<> ALL"}


@dataclass(frozen=True, kw_only=True)
class Table:
    origin: Source
    crs: Crs
    """That of the layer, as a `SpatialRef` if its SRID is not its EPSG code."""
    rows: int = 0
    """About how many there are."""
    is_large: bool = False
    """Whether they are too many to scan even once."""
    known_unlocated: int | None = None
    is_hidden: bool = False
    """Whether row-level security applies, and lets no row through."""
    only_points: bool = False
    is_valid: bool = False
    """Whether every shape is known to need no fix, in this transaction's snapshot."""
    large: tuple[str, ...] = ()
    """The ids of rows with very many vertices, largest first. They only steer joins."""
    long: tuple[str, ...] = ()
    """The ids of a few rows with far longer edges than the rest."""
    long_bow_m: float = 0
    bow_m: float = 0
    """How far a geodesic edge may stray from its row's box: in those rows, and in the rest."""
    extent: Extent | None = None
    """In the layer's CRS. It only steers searches, so a row outside it is still found."""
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
    def is_geography(self) -> bool:
        return self.origin.geometry_column.is_geography

    @cached_property
    def measures(self) -> Measures:
        return Measures(self.crs, self.layer.kind, self.only_points)

    @property
    def is_indexed(self) -> bool:
        origin = self.origin
        return not origin.locator and origin.geometry_column.name in origin.relation.indexed

    @property
    def ids_are_keys(self) -> bool:
        """Unless a constraint says so, ids that are distinct today need not be tomorrow."""
        relation = self.origin.relation
        return self.origin.id_column in relation.unique or not relation.has_row_ids

    @property
    def is_small(self) -> bool:
        """Whether every call can afford to scan it."""
        return not self.is_large and self.rows <= _SMALL

    def unlocated(self, transaction: Transaction) -> int | None:
        """How many rows have no geometry. None if that takes a long scan: no index can tell."""
        if not self.is_small or self.known_unlocated is not None:
            return self.known_unlocated
        select = f"SELECT count(*) FROM {self.source} {ROW} WHERE ({self.located}) IS NOT TRUE"
        return int(transaction.value(select))

    def has_none(self, test: str) -> str:
        return f"NOT EXISTS (SELECT FROM {self.source} {ROW} WHERE {test})"

    @property
    def stored(self) -> str:
        """Only for the index: its box holds the row's shape, but it may be another shape."""
        return self.origin.indexed(ROW)

    @property
    def raw(self) -> str:
        return self.origin.raw(ROW)

    @property
    def located(self) -> str:
        return f"NOT ST_IsEmpty({self.raw})"

    @property
    def straight(self) -> str:
        return self.origin.straight(self.raw)

    @property
    def geometry(self) -> str:
        """Flat, straight-edged and valid. Costly, so it is used only after the box test."""
        return self.straight if self.is_valid else self.origin.geometry(ROW)

    @property
    def key(self) -> str:
        """Tells rows apart within one statement."""
        return self.id.sql if self.ids_are_keys else f"{ROW}.ctid"

    @cached_property
    def id(self) -> StoredColumn:
        return self.origin.id(ROW)

    def value(self, field: Field) -> str:
        if isinstance(field, DatePart):
            return date_part(self.value(field.of), field.of, field.part)
        if field.column:
            return self.origin.column(ROW, field.column, field.join).value(field)
        if field.centroid:
            return coordinate(self.measures.centroid(self.geometry), field)
        size = self.measures.size(self.geometry, field)
        return f"CASE WHEN {self.located} THEN {size} END"

    def passes(self, condition: Filter, statement: Statement) -> str:
        if isinstance(condition, AnyOf):
            tests = [self.passes(each, statement) for each in condition.conditions]
            return f"({' OR '.join(tests) or 'false'})"
        field, op, operand = condition.field, condition.op, condition.value
        value, sql_type = self.value(field), SQL_TYPES[field.type]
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
        column = self.origin.column(ROW, field.column, field.join)
        typed = column.typed(field)
        tested = column.exactly(typed, test) if field.type == "string" else f"{typed} {test}"
        return all_of([tested, *column.is_present(field)])


def _bindable(value: object, field: Field) -> object:
    if field.temporal:
        moment = instant(str(value))
        return moment.date() if field.type == "date" else moment
    return float(value) if field.type == "number" and isinstance(value, int) else value
