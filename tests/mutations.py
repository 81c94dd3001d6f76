"""Hypothesis strategies that damage a JSON value in a few places."""

import copy

from hypothesis import strategies as st

ODD = [None, True, False, 0, 1, -1, 2, 25.0, 2.5, 0.5, 1e300, 10**20, "", "1", "x" * 600, [], {}]


def places(value, path=()):
    yield path, value
    if isinstance(value, dict | list):
        for step, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from places(item, (*path, step))


@st.composite
def mutated(draw, seeds, extras=(), most=3):
    """One of `seeds`, with parts replaced, dropped, repeated or moved."""
    value = copy.deepcopy(draw(st.sampled_from(seeds)))
    parts = [part for seed in seeds for _, part in places(seed)]
    keys = sorted({key for part in parts if isinstance(part, dict) for key in part} | {"other"})
    material = st.sampled_from([*ODD, *extras]) | st.sampled_from(parts)
    for _ in range(draw(st.integers(0, most))):
        holders = [part for _, part in places(value) if isinstance(part, dict | list)]
        holder, new = draw(st.sampled_from(holders)), copy.deepcopy(draw(material))
        steps = list(holder) if isinstance(holder, dict) else list(range(len(holder)))
        action = draw(st.sampled_from(["replace", "replace", "drop", "add"])) if steps else "add"
        if action == "replace":
            holder[draw(st.sampled_from(steps))] = new
        elif action == "drop":
            del holder[draw(st.sampled_from(steps))]
        elif isinstance(holder, dict):
            holder[draw(st.sampled_from(keys))] = new
        else:
            holder.append(new)
    return value
