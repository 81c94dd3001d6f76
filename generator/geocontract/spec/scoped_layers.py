"""The layers and fields that a scope leaves, once all that rests on what it hides has gone too."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import PurePosixPath

from geocontract.contract import wording
from geocontract.contract.layers import Field, Join, Layer
from geocontract.contract.scope import Hidden
from geocontract.errors import GeocontractError

Layers = Mapping[str, Layer]


def without(hidden: Hidden, layers: Layers) -> dict[str, Layer]:
    """Raises `GeocontractError` if a field cannot be hidden."""
    gone = _with_located(hidden.layers, layers)
    partial = layers if hidden.has_settings else _with_located(hidden.filtered, layers)
    left = {}
    for name in (name for name in layers if name not in gone):
        layer, fields = layers[name], _fields(layers[name], hidden, gone, layers)
        for field in fields.values():
            if name in partial or _joined(layer, field.join, partial, layers):
                fields[field.name] = _without_copied_values(field)
        left[name] = replace(
            layer,
            fields=fields,
            label=layer.label if layer.label in fields else None,
            separate_by=tuple(each for each in layer.separate_by if each in fields),
            joins={n: j for n, j in layer.joins.items() if not _joined(layer, n, gone, layers)},
        )
    return left


def _with_located(names: Collection[str], layers: Layers) -> set[str]:
    """These layers, and every table that needs one of them for its position."""
    found = {
        name
        for name, layer in layers.items()
        if (by := layer.located_by)
        and (by.layer in names or _joined(layer, by.join, names, layers))
    }.union(names)
    return found if len(found) == len(names) else _with_located(found, layers)


def _joined(layer: Layer, join: str | None, names: Collection[str], layers: Layers) -> bool:
    """Whether `join` is on the table of one of the named layers."""
    return join is not None and any(_may_share(layer.joins[join], layers[n]) for n in names)


def _may_share(*sources: Layer | Join) -> bool:
    """Whether they are one table or file. If only the data could tell, they are."""
    tables = [each.table.rpartition(".") for each in sources]
    schemas, names = {schema for schema, _, _ in tables if schema}, {name for *_, name in tables}
    files = {PurePosixPath((each.file or each.name).casefold()).with_suffix("") for each in sources}
    sheets = {each.file_layer for each in sources} - {None}
    return (len(names) == 1 and len(schemas) < 2) or (len(files) == 1 and len(sheets) < 2)


def _fields(
    layer: Layer, hidden: Hidden, gone: Collection[str], layers: Layers
) -> dict[str, Field]:
    named = [(layers[name], layers[name].fields[field]) for name, field in hidden.fields]
    columns = {_column(layer, field) for owner, field in named if owner is layer}
    sources: dict[str | None, Layer | Join] = {None: layer}
    sources.update(layer.joins.items())
    for owner, field in named:
        if field.column and not field.join:
            columns |= {(n, field.column) for n, each in sources.items() if _may_share(each, owner)}
    _check_concealable(layer, columns)
    by = layer.located_by
    if by and any(owner.name == by.layer and field.column in by.key for owner, field in named):
        columns |= _locating(layer)

    lost = {
        name
        for name, field in layer.fields.items()
        if columns & {_column(layer, field), (field.join, field.column)}
        or _joined(layer, field.join, gone, layers)
    }
    keys = (layer.fields[name] for name in lost.intersection(layer.separate_by))
    # Without what keeps the rows apart, or without its weight, a number would add up wrongly.
    if any(key.join or (layer.name, key.column) not in hidden.pinned for key in keys):
        lost |= {name for name, field in layer.fields.items() if field.numeric and field.column}
    while more := {name for name, field in layer.fields.items() if field.weight in lost} - lost:
        lost |= more
    return {name: field for name, field in layer.fields.items() if name not in lost}


def _column(layer: Layer, field: Field) -> tuple[str | None, str]:
    """The join and column that hold its values. A join's key repeats the layer's own column."""
    if field.join and field.column == layer.joins[field.join].key:
        return None, layer.joins[field.join].column
    return field.join, field.column or f"{{{field.name}}}"


def _locating(layer: Layer) -> set[tuple[str | None, str]]:
    by = layer.located_by
    return {(by.join, column) for column in by.columns} if by else set()


def _check_concealable(layer: Layer, columns: set[tuple[str | None, str]]) -> None:
    revealed = {(None, each) for each in (layer.id, *layer.geometry_columns.values())}
    for _, column in columns & (revealed | _locating(layer)):
        raise GeocontractError(
            f"the scope hides the column `{column}` of {layer.name}, which refs would reveal, "
            "since it identifies or locates each row"
        )


def _without_copied_values(field: Field) -> Field:
    """`init` and `sync` copy values from everybody's rows. Only an author gives one a meaning."""
    explained = [f"{wording.literal(c.value)} ({c.meaning})" for c in field.values if c.meaning]
    if len(explained) == len(field.values):
        return field
    if explained:
        known = f"Its values include {wording.listing(explained, 'and')}."
        field = replace(field, description=f"{wording.closed(field.description)} {known}".strip())
    return replace(field, values=(), type_name=None, withholds_values=True)
