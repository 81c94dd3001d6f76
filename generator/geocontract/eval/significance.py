"""Whether two packages differ by more than chance, on the same questions."""

import math
from collections import Counter
from collections.abc import Sequence
from fractions import Fraction
from typing import Literal

LEVEL = 0.05
FEWEST_CHANGES = math.ceil(math.log2(2 / LEVEL))
"""With fewer, even changes that all go one way could be chance."""

Verdict = Literal["better", "worse", "chance", "too_few"]


def p_value(differences: Sequence[Fraction]) -> float:
    """An exact two-sided sign-flip test. With one attempt at each question it is McNemar's.

    A difference is one question's change in its share of right attempts. Repeats of a question
    are not independent of each other, so they never count as further questions.
    """
    scale = math.lcm(*(each.denominator for each in differences))
    steps = [int(each * scale) for each in differences if each]
    ways = Counter({0: 1})
    for step in steps:
        ways = Counter({t + step: n for t, n in ways.items()}) + Counter(
            {t - step: n for t, n in ways.items()}
        )
    seen = abs(sum(steps))
    return sum(count for total, count in ways.items() if abs(total) >= seen) / ways.total()


def verdict(differences: Sequence[Fraction]) -> Verdict:
    if p_value(differences) <= LEVEL:
        return "better" if sum(differences) > 0 else "worse"
    changed = sum(map(bool, differences))
    return "too_few" if (changed or len(differences)) < FEWEST_CHANGES else "chance"
