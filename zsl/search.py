"""The public name of the estimate that `zsl.tune` returns."""

from zsl.protocol.estimate import Estimate

__all__ = ["Estimate"]
