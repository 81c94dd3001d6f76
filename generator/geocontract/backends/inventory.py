"""What a backend tells `init`, `verify` and `sync` about a folder or a database."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from geocontract.backends.checks import Problem, RowName, Rows, Stored
from geocontract.contract.layers import LONLAT, Crs, Field, Join, Layer
from geocontract.errors import GeocontractError

if TYPE_CHECKING:
    import pyarrow as pa

BATCH_ROWS = 50_000


class Unusable(GeocontractError):
    """One layer cannot be used, though others may be. The message ends with the fix."""


class Empty(Unusable):
    """A sheet with nothing in it, which is not worth a word."""


class UnknownCrs(Unusable):
    def __init__(self, problem: str, position: Sequence[float]) -> None:
        super().__init__(problem)
        self.position = position
        """The x and y of the middle of its shapes, if it has any."""


class Harm(IntEnum):
    """What may come of a guess that nobody checks, the worst first."""

    WRONG_ANSWER = 0
    NO_ANSWER = 1
    UNTIDY = 2


class Doubt(NamedTuple):
    text: str
    harm: Harm = Harm.WRONG_ANSWER


@dataclass(frozen=True, kw_only=True)
class Place:
    """Where a layer lies, in the keys of a spec."""

    title: str
    """As its owner knows it."""
    stem: str
    """What to name the layer for."""
    group: str | None = None
    """Where `stem` says little, as that of a sheet does: what holds it and others like it."""
    file: str | None = None
    file_layer: str | None = None
    table: str = ""
    geometry_column: str | None = None
    obstacle: str | None = None
    """Why it is not worth opening, and the fix."""

    def probe(self) -> Layer:
        """A layer that says where to look, and nothing that can be relied on besides."""
        return Layer(
            name=self.stem,
            description="",
            geometry="point",
            epsg=LONLAT,
            extent=(-180, -90, 180, 90),
            file=self.file,
            file_layer=self.file_layer,
            table=self.table,
            geometry_column=self.geometry_column,
        )


@dataclass(frozen=True)
class Batch:
    shapes: Iterable[bytes | None]
    """As WKB, one for each row."""
    row: RowName
    crss: dict[Crs | None, int] = field(default_factory=dict)
    """Where rows give their own CRS: each one, and the first of these rows that is in it."""


@dataclass(frozen=True, kw_only=True)
class Tally:
    """The values of a field, nulls aside."""

    present: int = 0
    distinct: int = 0
    shortest: int = 0
    longest: int = 0
    commonest: dict[Any, int]
    """Values with their counts, the most frequent first. Dates and times are text."""


class LayerData(Protocol):
    """One layer's data, opened. Each method may raise `Unusable`."""

    @property
    def identity(self) -> tuple[str, ...]:
        """The same however a spec points at this layer."""

    @property
    def stored(self) -> Stored: ...

    @property
    def attributes(self) -> list[str]:
        """The columns other than geometry and a file's own feature id."""

    @property
    def descriptions(self) -> dict[str | None, str]:
        """What the data says about each column, and under None about itself."""

    def count(self) -> int: ...

    def batches(self) -> Iterator[Batch]:
        """Each but the last has `BATCH_ROWS`. Not for a table with no geometry of its own."""

    def tally(self, field: Field, keep: int | None) -> Tally: ...

    def texts(self, columns: Sequence[str]) -> "pa.Table":
        """Every row of some columns, as stored, in the text by which keys compare."""

    def misfits(self, field: Field) -> Rows:
        """Those whose value is not null, and cannot be read as the field's type."""

    def problems(self) -> Iterable[Problem]:
        """Those that only this backend can see."""


@dataclass(frozen=True, kw_only=True)
class Discovery:
    """A place, opened with whatever had to be worked out to read it."""

    place: Place
    data: LayerData
    layer: Layer
    """It has those keys. A field is named for its column, and is there only for that of a file."""
    doubts: Sequence[Doubt] = ()
    """What was guessed, or could not be."""
    zones: Sequence[Sequence[str]] = ()
    """For each column of local times, the time zones that fit it, the likeliest first."""


class Inventory(Protocol):
    @property
    def key(self) -> str:
        """The key of a layer that says where it lies."""

    @property
    def name(self) -> str: ...

    def places(self) -> list[Place]: ...

    def identity(self, source: Layer | Join) -> tuple[str, ...]: ...

    def open(self, layer: Layer) -> LayerData: ...

    def discover(self, place: Place, crs: Crs | None) -> Discovery:
        """`crs` is for data that does not say which it is in."""
