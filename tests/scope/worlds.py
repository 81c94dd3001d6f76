"""Random specs whose tables several tenants share, with scopes and calls to match."""

import csv
import json
from dataclasses import dataclass, replace

import shapely
import shapely.affinity

import datasets
import support
from geocontract import Scope
from servers import execute

TENANTS = ["ann", "bob", "cat"]
KINDS = {"plots": "polygon", "wells": "point", "pipes": "line"}
TYPES = {"n": "integer", "tenant": "string", "name": "string", "kind": "string"}
TYPES |= {"worth": "integer", "rate": "number", "year": "integer", "link": "integer"}
HIDEABLE = ["name", "kind", "worth", "rate", "year"]
OPERATIONS = ["find", "query", "measure", "relate", "summarise", "rank", "describe"]
# Each returns `id` of wells, or `said`. The last five reach around `{wells}`.
QUERIES = {
    "rich_wells": "SELECT id FROM {wells} WHERE worth > 2 ORDER BY worth DESC, id",
    "whole_rows": "SELECT (to_jsonb(w) - 'geom')::text AS said FROM {wells} w ORDER BY id",
    "last_reading": "SELECT max(r::text) AS said FROM {readings} r",
    "dividing": "SELECT id FROM {wells} WHERE 1 / (worth - 999) < 5 ORDER BY id",
    "bare_table": "SELECT string_agg(name, ',' ORDER BY n) AS said FROM wells",
    "bare_view": "SELECT string_agg(name, ',' ORDER BY n) AS said FROM every_well",
    "own_function": "SELECT well_names() AS said",
    "as_xml": "SELECT query_to_xml('TABLE wells', true, true, '')::text AS said",
    "shadowed": "WITH a AS (TABLE wells), wells AS (TABLE a) SELECT max(name) AS said FROM wells",
}


def some(rng, items, share):
    return [item for item in items if rng.random() < share]


def _shape(kind, rng):
    x, y, size = rng.uniform(0, 0.02), rng.uniform(0, 0.02), rng.uniform(0.003, 0.01)
    if not kind or rng.random() < 0.08:
        return None
    if kind == "polygon" and rng.random() < 0.15:
        return shapely.Polygon([(x, y), (x + size, y + size), (x + size, y), (x, y + size)])
    line = shapely.LineString([(x, y), (x + size, y + size / 2)])
    return {"point": shapely.Point(x, y), "line": line, "polygon": line.envelope}[kind]


def _rows(table, rng):
    """All text names its tenant. `link` may be another tenant's row, or that of nobody."""
    for n in range(1, 19):
        tenant = TENANTS[n % 3]
        yield {
            "n": n,
            "tenant": tenant,
            "name": f"{rng.choice(['Oak', 'Elm', 'Ash'])} {tenant}",
            "kind": rng.choice([f"{tenant}_old", f"{tenant}_new", "common"]),
            "worth": rng.choice([None, *range(9), 7 if tenant == "ann" else 999]),
            "rate": rng.choice([None, 0.5, 1.25, 4.0]),
            "year": rng.choice([2020, 2020 if tenant == "ann" else 2021]),
            "link": rng.choice([None, 77, rng.randint(1, 18), *range(n % 3 or 3, 19, 3)]),
            "shape": _shape(KINDS.get(table), rng),
        }


@dataclass(frozen=True)
class World:
    tables: dict
    locator: str
    """The layer that locates `readings`."""
    joins: dict
    """By layer, the layer on whose table it joins."""
    weighted: list
    separated: list
    views: list
    """The layers that a database gives through a view."""

    @classmethod
    def random(cls, rng):
        tables = {name: list(_rows(name, rng)) for name in (*KINDS, "readings", "ledger")}
        joins = {name: rng.choice(list(tables)) for name in some(rng, [*KINDS, "ledger"], 0.7)}
        chosen = (some(rng, tables, 0.35) for _ in range(3))
        return cls(tables, rng.choice(list(KINDS)), joins, *chosen)

    def scope(self, rng):
        """One of Ann's. It may forget a layer."""
        rows = {name: {"tenant": "ann"} for name in some(rng, self.tables, 0.85)}
        rows |= {name: {} for name in some(rng, self.tables, 0.1)}
        if rng.random() < 0.5:
            rows.pop("readings", None)
        hide = {name: some(rng, HIDEABLE, 0.25) for name in some(rng, self.tables, 0.5)}
        rows = rows | {"wells": {"tenant": ["ann"]}}
        return Scope(owner=rng.choice([None, "ann"]), rows=rows, hide=hide)

    def spoilt(self, names):
        """With rows of Cat's that would fail a layer: a repeated id, none, and a wild shape."""
        tables = dict(self.tables)
        for name in names:
            row = next(row for row in tables[name] if row["tenant"] == "cat" and row["n"] == 2)
            wild = row["shape"] and shapely.affinity.translate(row["shape"], 500, 500)
            tables[name] = [*tables[name], row, row | {"n": None}, row | {"n": 50, "shape": wild}]
        return replace(self, tables=tables)

    def seen_by(self, scope):
        """With no row that is out of scope, and nothing in a column that is hidden."""
        rows = scope.rows or {name: {"tenant": "ann"} for name in self.tables}

        def own(name, unnamed):
            tests = rows.get(name, unnamed)
            return [row for row in self.tables[name] if not tests or row["tenant"] == "ann"]

        tables = {name: own(name, {}) if name in rows else [] for name in self.tables}
        tables["readings"] = own("readings", {}) if self.locator in rows else []
        if scope.rows.get(self.locator):
            seen = {row["n"] for row in tables[self.locator]}
            tables["readings"] = [row for row in tables["readings"] if row["link"] in seen]
        for name, hidden in scope.hide.items():
            tables[name] = [row | dict.fromkeys(hidden) for row in tables[name]]
        return replace(self, tables=tables)

    def _layer(self, name):
        """Its `values` are copied from the rows, as `init` does."""

        def listed(table):
            values = sorted({row["kind"] for row in self.tables[table]} - {None})
            return {"type": "string", "values": values or ["common"]}

        fields = {column: {"type": TYPES[column]} for column in HIDEABLE} | {"kind": listed(name)}
        layer = {"description": "Things.", "id": "n", "label": "name", "fields": fields}
        if name in KINDS:
            layer |= {"geometry": KINDS[name], "epsg": 4326, "extent": [0, 0, 0.03, 0.03]}
        elif name == "readings":
            layer["located_by"] = {"layer": self.locator, "column": "link"}
        else:
            layer["geometry"] = "none"
        if other := self.joins.get(name):
            layer["joins"] = {other: {"key": "n", "column": "link"}}
            fields["their_name"] = {"type": "string", "from": other, "column": "name"}
            fields["their_kind"] = listed(other) | {"from": other, "column": "kind"}
        if name in self.weighted:
            fields["rate"]["weight"] = "worth"
        return layer | ({"separate_by": ["year"]} if name in self.separated else {})

    def toolset(self, folder, queries):
        folder.mkdir()
        tools = {name: {"operation": name} for name in OPERATIONS}
        for name in queries:
            (folder / f"{name}.sql").write_text(QUERIES[name])
            said = {"columns": {"said": {"type": "string"}}}
            returns = said if "said" in QUERIES[name] else {"layer": "wells"}
            tools[name] = {"description": "Ask.", "sql": f"{name}.sql", "returns": returns}
        layers = {name: self._layer(name) for name in self.tables}
        spec = datasets.spec_of({}, format=2, layers=layers, tools=tools)
        (folder / "spec.yaml").write_text(spec)
        done = support.cli("generate", folder / "spec.yaml", "--out", folder / "generated")
        assert done.exit_code == 0, done.output
        return support.load(folder / "generated")

    def _stored(self, name):
        rows = self.tables[name]
        columns = {column: (kind, [row[column] for row in rows]) for column, kind in TYPES.items()}
        return datasets.Layer(KINDS.get(name), 4326, [row["shape"] for row in rows], columns)

    def files(self, folder):
        folder.mkdir()
        for name, rows in self.tables.items():
            if name in KINDS:
                datasets.write_file(folder / f"{name}.gpkg", self._stored(name))
                continue
            with (folder / f"{name}.csv").open("w", newline="") as file:
                writer = csv.DictWriter(file, TYPES, extrasaction="ignore")
                writer.writeheader()
                writer.writerows(rows)
        return folder

    def database(self, postgres):
        """Its policies do not bind the owner, whose URL this is."""
        url, policy = postgres.database(), "tenant = current_setting('app.tenant')"
        for name in self.tables:
            table = f"{name}_base" if name in self.views else name
            datasets.write_table(url, table, self._stored(name))
            steps = [f"ALTER TABLE {table} DROP geom"] * (name not in KINDS)
            steps += [f"ALTER TABLE {table} ENABLE ROW LEVEL SECURITY"]
            steps += [f"CREATE POLICY own ON {table} USING ({policy})"]
            view = f"CREATE VIEW {name} WITH (security_invoker) AS TABLE {table}"
            execute(url, "; ".join(steps + [view] * (name in self.views)))
        execute(
            url,
            """CREATE VIEW every_well AS TABLE wells;
            CREATE FUNCTION well_names() RETURNS text AS 'SELECT max(name) FROM wells' LANGUAGE sql;
            GRANT SELECT ON ALL TABLES IN SCHEMA public TO PUBLIC""",
        )
        return url

    def call(self, rng, results, queries):
        """Many name something that is hidden. `$N` is an earlier result."""
        layer = rng.choice(list(self.tables))

        def ref():
            other = rng.choice([*KINDS, "readings"])
            earlier = [f"${rng.randrange(results)}"] * 2 if results else []
            return rng.choice([other, other, f"{other}:{rng.choice([2, 3, 6, 9])}", *earlier])

        def field():
            return rng.choice([*HIDEABLE, *["their_name", "their_kind"] * (layer in self.joins)])

        def number():
            return rng.choice(["worth", "rate"])

        tested = field()
        text = rng.choice(["Oak ann", "oak bob", "bob_old", "ann_new", "common", "ca"])
        test = {"op": rng.choice(["eq", "ne", "matches"]), "value": text}
        test = test if TYPES.get(tested, "string") == "string" else {"op": "gt", "value": 3}
        rows = {"where": [{"field": tested} | test]}
        predicate = rng.choice(["intersects", "nearest", "beyond", "dwithin", "within"])
        near = {"predicate": predicate, "radius_m": 700}
        stat = {"stat": rng.choice(["sum", "mean", "median", "max"]), "field": number()}
        figure = rng.choice(
            [
                {"stat": rng.choice(["count", "distance", "covered"]), "ref": ref()},
                {"stat": "count", "ref": ref(), "predicate": "nearest"},
                {"stat": "own", "field": number()},
                stat | {"ref": ref()},
            ]
        )
        keep, order = {"op": "gt", "value": 1}, {"field": field(), "direction": "desc"}
        required, optional = {
            "find": ({}, rows | {"order_by": order, "top": 3}),
            "query": (near | {"region": datasets.ref(ref())}, rows),
            "measure": ({"from_ref": ref(), "to_ref": ref()}, {"rule": "centroid"}),
            "relate": (near | {"left_layer": layer, "right_layer": rng.choice(list(KINDS))}, {}),
            "summarise": ({}, rows | {"per_ref": ref(), "group_by": field(), "metrics": [stat]}),
            "rank": ({"figures": [figure]}, {"merge_by": field(), "keep": keep, "top": 2}),
            "describe": ({}, {"field": field()}),
            "sql": ({}, {}),
        }[tool := rng.choice([*OPERATIONS, "summarise", *["sql"] * bool(queries)])]
        if tool not in ("measure", "relate", "sql"):
            required["layer"] = layer
        arguments = required | {key: optional[key] for key in some(rng, optional, 0.45)}
        return rng.choice(queries) if tool == "sql" else tool, json.dumps(arguments)
