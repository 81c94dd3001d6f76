"""The earlier name of `inventory`."""

from geocontract.backends.inventory import BATCH_ROWS, Batch, Discovery, Place, Tally, Unusable

__all__ = ["BATCH_ROWS", "Batch", "Discovery", "Place", "Tally", "Unusable"]
