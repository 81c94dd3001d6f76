"""A radius query on PostGIS for a caller with a scope, beside the same query with none."""

import tempfile
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks import layers, measure, points
from benchmarks.layers import Database
from benchmarks.points import LARGE, Found, Place
from geocontract import Runner, Scope
from geocontract.cli.options import load_toolset

TENANTS = (2, 1000)


def ask(runner: Runner, scope: Scope | None, place: Place) -> Found:
    return points.found(runner.call("spatial_query", points.call("sites", "radius", place), scope))


def main(database: Database, folder: Path) -> None:
    points.dataset(LARGE, 4326).load(database, "sites")
    columns = [f"ADD of_{n} int GENERATED ALWAYS AS (id % {n}) STORED" for n in TENANTS]
    database.execute(f"ALTER TABLE sites {', '.join(columns)}")
    for count in TENANTS:
        database.execute(f"CREATE INDEX ON sites (of_{count})")
    database.execute("VACUUM ANALYZE sites")
    toolset = load_toolset(points.generate({"sites": (4326, LARGE)}, folder))
    places = points.places(40)

    def as_given(context: Any) -> Any:
        return context

    with (
        toolset.connect(layers.DATABASE_URL) as plain,
        toolset.connect(layers.DATABASE_URL, scope=as_given) as shared,
    ):
        unscoped = points.at_each(places, partial(ask, plain, None))
        for count in TENANTS:
            scopes = [Scope(owner=n, rows={"sites": {f"of_{count}": n}}) for n in range(count)]
            shares = [ask(shared, scope, places[0])[1] for scope in scopes]
            measure.agree(sum(shares), ask(plain, None, places[0])[1])
            scoped = points.at_each(places, partial(ask, shared, scopes[1]))
            ours_s, plain_s = (s / len(places) for s in measure.race(15, scoped, unscoped))
            measure.slower(f"One of {count} tenants, against no scope", ours_s, plain_s, 1.3)


if __name__ == "__main__":
    with layers.connect() as connection, tempfile.TemporaryDirectory() as temporary:
        main(connection, Path(temporary))
