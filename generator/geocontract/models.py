"""The names that the `models.py` of earlier releases imports. Later ones have their own copies."""

from geocontract.validation.arguments import Arguments as Arguments  # noqa: PLC0414
from geocontract.validation.formats import *  # noqa: F403  The alias of each format.
