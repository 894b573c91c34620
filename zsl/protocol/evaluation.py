"""What `zsl.evaluate` returns."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from zsl.core.estimator import ZeroShotEstimator
from zsl.methods import method_name
from zsl.protocol.tuning import Tuning


@dataclass(frozen=True, repr=False)
class Evaluation:
    """Accuracies in per cent, averaged over classes, and all that produced them.

    Attributes
    ----------
    method : str
        The name that `zsl.make_model` takes.
    zsl, per_image : float
        Accuracy on unseen images among unseen classes, averaged over classes and over images.
    chance : float
        What guessing would score in ``zsl``.
    beats_chance : bool
        Whether ``zsl`` is clearly above that.
    seen, unseen, harmonic : float or None
        Accuracy among all classes, on images of seen (S) and of unseen (U) classes, and their
        harmonic mean (H). None without ``test_seen``.
    uncalibrated : tuple or None
        (S, U, H) with no seen-class offset.
    curve : DataFrame or None
        S and U for each seen-class offset.
    area : float or None
        The area under that curve.
    per_class : DataFrame
        The ``zsl`` and ``generalised`` accuracy of each tested class.
    confusions : DataFrame
        Mistakes among unseen classes, worst first, as ``true``, ``predicted``, ``images`` and
        ``percent``.
    params, provenance : dict
        The settings; and the data, split, fingerprint, seed and versions.
    model : ZeroShotEstimator
        The fitted clone.
    tuning : Tuning or None
        Its search, if there was one.
    """

    zsl: float
    per_image: float
    per_class: pd.DataFrame
    confusions: pd.DataFrame
    params: dict[str, Any]
    provenance: dict[str, Any]
    model: ZeroShotEstimator
    tuning: Tuning | None
    chance: float
    beats_chance: bool
    seen: float | None = None
    unseen: float | None = None
    harmonic: float | None = None
    uncalibrated: tuple[float, float, float] | None = None
    area: float | None = None
    curve: pd.DataFrame | None = None

    @property
    def method(self) -> str:
        return method_name(self.model)

    def to_dict(self) -> dict[str, Any]:
        """Return what ``zsl evaluate --json`` prints."""
        names = ("method", "zsl", "seen", "unseen", "harmonic", "per_image", "area", "chance")
        per_class = self.per_class.astype(object).where(self.per_class.notna(), None)
        numeric = {k: v for k, v in self.params.items() if isinstance(v, np.ndarray | np.generic)}
        return {name: getattr(self, name) for name in names} | {
            "params": self.params | {name: value.tolist() for name, value in numeric.items()},
            "transductive": self.provenance["transductive"],
            "provenance": self.provenance,
            "per_class": per_class.rename(index=str).to_dict("index"),
            "confusions": self.confusions.head(10).to_dict("records"),
        }

    def __repr__(self) -> str:
        label = self.method + (" (transductive)" if self.provenance["transductive"] else "")
        text = f"{label}: ZSL {self.zsl:.1f}"
        if self.harmonic is not None:
            text += f", S {self.seen:.1f}, U {self.unseen:.1f}, H {self.harmonic:.1f}"
        return text
