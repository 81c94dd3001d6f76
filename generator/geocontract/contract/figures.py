"""The statistics that a call can ask for, and the parts of a date that it can ask about."""

STATS = ("sum", "mean", "median", "min", "max")
_PICKING = ("min", "max")
COMBINING = tuple(stat for stat in STATS if stat not in _PICKING)
"""Those that make one number of several."""
EXACT = ("sum", *_PICKING)
"""Those that give an integer for integers."""
OF_FEATURES = ("count", *STATS)
"""The stats of a rank's figure that take in the features of its ref."""
WITH_REF = (*OF_FEATURES, "distance", "covered")
FIGURES = ("own", *WITH_REF)

DATE_PARTS = ("year", "month", "day", "month_of_year", "weekday", "hour")
NUMERIC_PARTS = {"year": (1, 9999), "month_of_year": (1, 12), "weekday": (1, 7), "hour": (0, 23)}
"""Those that a condition can test, each with its least and greatest value."""
