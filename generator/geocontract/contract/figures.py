"""The statistics that a call can ask for, and the parts of a date that it can ask about."""

STATS = ("sum", "mean", "median", "min", "max")
COMBINING = ("sum", "mean", "median")
"""Those that make one number of several, where the others pick one."""

DATE_PARTS = ("year", "month", "day", "month_of_year", "weekday", "hour")
NUMERIC_PARTS = {"year": (1, 9999), "month_of_year": (1, 12), "weekday": (1, 7), "hour": (0, 23)}
"""Those that a condition can test, each with its least and greatest value."""
