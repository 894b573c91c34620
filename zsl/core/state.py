"""What a fitted model holds besides its method's own attributes."""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.exceptions import NotFittedError

from zsl.app.confidence.calibration import Calibration
from zsl.app.confidence.familiarity import Familiarity
from zsl.app.confidence.sample import Sample
from zsl.app.names.evidence import NameEvidence
from zsl.core.known import KnownInput
from zsl.core.labelled import LabelledFeatures
from zsl.core.preprocess import FeatureMap, PrototypeMap


class FittedState:
    """Every learnt attribute that the shared code reads. Each is None unless it was learnt."""

    #: The columns, encoder and classes that ``fit`` was given.
    known_: KnownInput | None = None
    #: How features and prototypes are scaled.
    feature_map_: FeatureMap | None = None
    prototype_map_: PrototypeMap | None = None
    #: Set by a method whose seen classes are not placed by their descriptions: (n_seen, m).
    seen_embeddings_: np.ndarray | None = None
    #: Set by a method whose seen classes pay unequal shares of ``seen_offset``: (n_seen,).
    offset_shares_: np.ndarray | None = None
    #: How class names add to the scores, where they help.
    name_evidence_: NameEvidence | None = None
    #: After a plain ``fit`` these two are learnt from ``_sample``, when they are first needed.
    calibration_: Calibration | None = None
    familiarity_: Familiarity | None = None
    _sample: Sample | None = None

    @property
    def _known(self) -> KnownInput:
        if self.known_ is not None:
            return self.known_
        if learnt_state(self):
            raise NotFittedError(
                f"this {type(self).__name__} has a fit of its own, which keeps no class table: it "
                "only scores candidates that are given as numbers. For anything more, supply learn "
                "and map_classes in place of fit"
            )
        raise NotFittedError(f"this {type(self).__name__} is not fitted: call fit first")

    def _record_input(self, data: LabelledFeatures) -> None:
        """Note what a subclass's ``fit`` was given, which it may have changed or not passed on."""
        self._sample = self._sample or Sample.of(data)
        if self.known_ is not None:
            encoder = data.encoder or self.known_.encoder
            self.known_ = replace(self.known_, encoder=encoder, roles=data.roles)
        elif not data.classes.description.is_plain:
            self.known_ = KnownInput.of(data)  # so that candidates can be sheets too

    def _forget(self) -> None:
        for name in learnt_state(self):
            delattr(self, name)
        self._sample = None


def learnt_state(model: Any) -> dict[str, Any]:
    """Return all that a model has learnt, by name."""
    return {name: value for name, value in vars(model).items() if name.endswith("_")}
