"""Take the arrays out of a fitted learner."""

from rarefind.methods.catalog import freeze

__all__ = ["freeze"]
