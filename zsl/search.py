"""The public name of the estimate that `zsl.tune` returns."""

from zsl.app.confidence.estimate import Estimate

__all__ = ["Estimate"]
