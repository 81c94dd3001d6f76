"""What a call may ask of figures, dates and tables, as far as the spec alone can tell."""

import pytest

import calls_around
import support
from census_calls import CALLS, near, people, rank, ref, summary
from geocontract import ArgumentRejected
from geocontract.declarations.validator import check_with_results
from geocontract.spec.resolve import resolve

SPEC = support.spec_text("census")


@pytest.fixture(scope="module")
def census(toolsets):
    return toolsets("census")


@pytest.mark.parametrize(("call", "faults"), CALLS)
def test_verdict(census, packages, call, faults):
    assert support.faults(census, *call) == faults
    model = calls_around.models_of(packages("census"))[call[0]]
    assert bool(calls_around.refusals(model, call[1])) == bool(faults)


def test_a_sum_that_means_nothing_is_told_what_to_ask(census):
    with pytest.raises(ArgumentRejected, match=r"median_age does not add up.*mean, median"):
        census.validate(*summary(stat="sum", field="median_age"))


def test_nearest_uses_its_radius(census):
    assert census.validate(*rank(people(predicate="nearest", radius_m=5))).notes == []


@pytest.mark.parametrize(
    ("call", "path", "layer", "field"),
    [
        (rank(people(ref="result:a", field="median_age")), "figures[0].ref", "tracts", "figures"),
        (summary(per_ref="result:a"), "per_ref", "visits", "per_ref"),
        (near("tracts", ref("result:a")), "region.ref", "visits", "region.ref"),
        (("close_tract", {"area": ref("result:a")}), "area.ref", "visits", "area.ref"),
    ],
)
def test_a_result_is_checked_once_its_layer_is_known(call, path, layer, field):
    surface = resolve(SPEC.encode(), "spec.yaml").surface
    tool = surface.tools[call[0]]
    check_with_results(tool, surface, call[1], {})
    with pytest.raises(ArgumentRejected) as rejected:
        check_with_results(tool, surface, call[1], {path: surface.layers[layer]})
    assert rejected.value.errors[0]["field"].startswith(field)
