"""What a survey needs of a folder or a database."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from geocontract.backends.checks import Stored
from geocontract.contract.layers import LONLAT, Layer
from geocontract.errors import GeocontractError

BATCH_ROWS = 50_000

Progress = Callable[[str], None]


class Unusable(GeocontractError):
    """One layer cannot be used, though others may be. The message ends with the cure."""


@dataclass(frozen=True, kw_only=True)
class Place:
    """Where a layer lies, in the keys of a spec."""

    title: str
    """As its owner knows it."""
    stem: str
    """What to name the layer for."""
    file: str | None = None
    file_layer: str | None = None
    table: str = ""
    geometry_column: str | None = None
    obstacle: str | None = None
    """Why it is not worth opening, and the cure."""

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
    shapes: Sequence[bytes | None]
    """As WKB, one for each row."""
    frames: dict[int | None, int]
    """Each frame, and the first of these rows that is in it."""
    row: Callable[[int], str]
    """Names one of these rows, so that its owner can find it."""


@dataclass(frozen=True, kw_only=True)
class Tally:
    """The values of a column, nulls aside."""

    present: int = 0
    distinct: int = 0
    shortest: int = 0
    longest: int = 0
    commonest: dict[Any, int]
    """Values with their counts, the most frequent first. Dates and times are text."""


class Holding(Protocol):
    """One layer's data, opened."""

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

    @property
    def needs_id(self) -> bool: ...

    @property
    def tolerates_repeats(self) -> bool:
        """Whether rows that share an id can still be told apart."""

    @property
    def missing_index(self) -> str | None:
        """The statement that would create the spatial index, if one is lacking."""

    @property
    def encoding_doubt(self) -> str | None:
        """Why its text may be misread, and the cure."""

    @property
    def feature_id_doubt(self) -> str | None:
        """Why the file's own ids may not be those in refs, and the cure."""

    def batches(self) -> Iterator[Batch]: ...

    def impossible_date(self, column: str) -> str | None:
        """In a column of dates or datetimes, one that no answer could hold."""

    def tally(self, column: str, keep: int | None) -> Tally: ...


class Source(Protocol):
    key: str
    """The key of a layer that says where it lies."""

    @property
    def name(self) -> str: ...

    def places(self) -> list[Place]: ...

    def open(self, layer: Layer) -> Holding:
        """Raises `Unusable`, as the holding's own methods may."""
