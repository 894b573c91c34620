"""Bring what an older model file holds up to the present format, a version at a time."""

from typing import Any

import numpy as np

from zsl.core.estimator import ZeroShotEstimator
from zsl.core.known import KnownInput
from zsl.methods.default.kernelmeans import KernelMeans

#: A model's ``settings``, the names of those that were ``tuned``, and its ``learnt`` attributes.
Saved = dict[str, Any]


def _from_format_1(saved: Saved, kind: type[ZeroShotEstimator]) -> Saved:
    settings, learnt = saved["settings"], dict(saved["learnt"])
    encoder = learnt.pop("encoder_", None)
    if "seen_prototypes_" in learnt:  # absent where a method has a fit of its own
        learnt["known_"] = KnownInput(
            n_features=learnt.pop("n_features_in_"),
            feature_names=learnt.pop("feature_names_"),
            encoder=encoder,
            attribute_names=learnt.pop("attribute_names_"),
            seen_names=learnt.pop("seen_names_"),
            seen_prototypes=learnt.pop("seen_prototypes_"),
        )
    if issubclass(kind, KernelMeans) and "seen_embeddings_" in learnt:
        learnt |= _without_variances(learnt)
    # Format 1 does not say whether a search ran, but every search leaves an offset.
    grids = [kind.search_space] if isinstance(kind.search_space, dict) else kind.search_space
    searched = {"preprocess", "seen_offset"}.union(*grids) & settings.keys()
    tuned = sorted(searched) if settings["seen_offset"] else []
    return {"settings": settings, "tuned": tuned, "learnt": learnt}


def _without_variances(learnt: dict[str, Any]) -> dict[str, Any]:
    """Return what makes the default method score as in format 1: one lift, and no variances."""
    return {
        "class_lift_": learnt["lift_"],
        "variance_cost_": 0.0,
        "seen_embeddings_": np.pad(learnt["seen_embeddings_"], [(0, 0), (0, 1)]),
    }


#: Entry n - 1 takes format n to format n + 1.
MIGRATIONS = [_from_format_1]
