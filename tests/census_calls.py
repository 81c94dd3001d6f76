"""Calls of the census spec, each with the code of every field that must be rejected."""

POINT = {"type": "Point", "coordinates": [0.5, 50.5], "epsg": 4326}


def ref(text):
    return {"type": "Reference", "ref": text}


def find(**condition):
    return "find_features", {"layer": "visits", "where": [{"op": "eq"} | condition]}


def near(layer, region):
    return "spatial_query", {"layer": layer, "region": region, "predicate": "intersects"}


def summary(layer="tracts", stat=None, field=None, **others):
    metrics = {"metrics": [{"stat": stat, "field": field}]} if stat else {}
    return "spatial_summarise", {"layer": layer, **metrics, **others}


def rank(*figures, layer="tracts", **others):
    return "spatial_rank", {"layer": layer, "figures": list(figures), **others}


def own(field):
    return {"stat": "own", "field": field}


def people(**others):
    return {"stat": "sum", "ref": "tracts", "field": "people"} | others


KEEP = {"op": "gt", "value": 1}
NUMBER_THEN_DATE = [{"stat": "max", "field": name} for name in ("minutes", "day")]
CALLS = [
    (summary(stat="sum", field="people"), {}),
    (summary(stat="mean", field="median_age"), {}),
    (summary(stat="sum", field="median_age"), {"metrics[0].field": "rule"}),
    (summary(stat="sum", field="mean_income"), {"metrics[0].field": "rule"}),
    (summary(stat="sum", field="longitude"), {"metrics[0].field": "not_in_enum"}),
    (summary("visits", "sum", "day"), {"metrics[0].field": "not_in_enum"}),
    (summary("visits", "max", "day"), {}),
    (rank(people(field="median_age")), {"figures[0].field": "rule"}),
    (rank(own("median_age")), {}),
    (rank(own("median_age"), merge_by="parish"), {"figures[0].field": "rule"}),
    (rank(own("mean_income"), merge_by="parish"), {}),
    (rank(own("people"), merge_by="parish"), {}),
    (rank(own("minutes"), layer="visits"), {}),
    (rank(people(), layer="visits"), {"figures[0].stat": "not_in_enum"}),
    (rank({"stat": "count", "ref": "visits"}), {"figures[0].ref": "unknown_ref"}),
    (near("visits", POINT), {"layer": "not_in_enum"}),
    (near("tracts", ref("visits:1")), {"region.ref": "unknown_ref"}),
    (summary("visits", per_ref="tracts"), {"per_ref": "rule"}),
    (summary(per_ref="visits"), {"per_ref": "unknown_ref"}),
    (summary("visits", among_ref="visits:1"), {}),
    (("spatial_measure", {"from_ref": "tracts", "to_ref": "visits"}), {"to_ref": "unknown_ref"}),
    (
        (
            "spatial_relate",
            {"left_layer": "tracts", "right_layer": "visits", "predicate": "within"},
        ),
        {"right_layer": "not_in_enum"},
    ),
    (find(field="day", part="weekday", value=7), {}),
    (find(field="at", part="hour", op="in", value=[0, 23.0]), {}),
    (find(field="day", part="weekday", value=0), {"where[0].value": "out_of_range"}),
    (find(field="at", part="hour", op="in", value=[1, 24]), {"where[0].value[1]": "out_of_range"}),
    (find(field="day", part="year", value=2020.5), {"where[0].value": "wrong_type"}),
    (find(field="day", part="year", value="2020-01-01"), {"where[0].value": "wrong_type"}),
    (find(field="day", part="hour", value=1), {"where[0].part": "not_in_enum"}),
    (find(field="minutes", part="year", value=1), {"where[0].part": "rule"}),
    (find(field="day", part="year", op="is_null", value=True), {"where[0].part": "rule"}),
    (find(field="day", part="year", op="matches", value="2"), {"where[0].op": "not_in_enum"}),
    (find(field="kind", op="matches", value="STRASSE"), {}),
    (find(field="kind", op="starts_with", value="asse"), {"where[0].value": "not_in_enum"}),
    (("find_features", {"layer": "visits", "fields": []}), {}),
    (
        ("find_features", {"layer": "visits", "fields": ["day", "people"]}),
        {"fields[1]": "not_in_enum"},
    ),
    (("find_features", {"layer": "visits", "top": 0}), {"top": "out_of_range"}),
    (rank(people(), own("people"), combine="ratio", scale=1000), {}),
    (rank(people(), own("people"), combine="difference", scale=1000), {"scale": "rule"}),
    (rank(people(), scale=1000), {"scale": "rule"}),
    (rank(people(whole=True)), {}),
    (rank(people(whole=True, predicate="centre")), {"figures[0].whole": "rule"}),
    (rank(people(whole=True, predicate="nearest", radius_m=5)), {"figures[0].whole": "rule"}),
    (rank(own("people") | {"whole": True}), {"figures[0].whole": "rule"}),
    (rank(people(predicate="nearest", radius_m=5)), {}),
    (
        rank({"stat": "distance", "ref": "tracts", "predicate": "nearest"}),
        {"figures[0].predicate": "rule"},
    ),
    (summary(whole=True), {"whole": "rule"}),
    (summary(whole=True, per_ref="tracts", keep=KEEP), {}),
    (summary(group_by="parish", keep=KEEP), {}),
    (summary("visits", "max", "day", group_by="kind", keep=KEEP), {"keep": "rule"}),
    (summary("visits", group_by="kind", keep=KEEP, metrics=NUMBER_THEN_DATE), {}),
    (summary(keep=KEEP), {"keep": "rule"}),
    (("close_tract", {"tract": "tracts:1"}), {}),
    (("close_tract", {"tract": "tracts"}), {"tract": "unknown_ref"}),
    (("close_tract", {"tract": "tracts:1", "area": ref("tracts")}), {"area.ref": "unknown_ref"}),
    (("close_tract", {"tract": "tracts:1", "area": ref("visits:1")}), {"area.ref": "unknown_ref"}),
]
