"""Bring what an older model file holds up to the present format, a version at a time."""

from typing import Any

import numpy as np

from zsl.app.encoders.checkpoint import is_siglip_2
from zsl.app.encoders.identity import parts
from zsl.app.reader import Reader
from zsl.app.tables.schema import Schema
from zsl.core.classes import FittedClasses, find_rows
from zsl.core.estimator import ZeroShotEstimator
from zsl.core.spelling import warn
from zsl.methods.default.kernelmeans import KernelMeans

#: A model's ``settings``, the names of those that were ``tuned``, and its ``learnt`` attributes.
Saved = dict[str, Any]
_REFIT = (
    "this model gave SigLIP 2 its class names as typed, though it knows only lower case. It keeps "
    "its answers, which may be far off: fit it again, on the same features"
)


def _from_format_1(saved: Saved, kind: type[ZeroShotEstimator]) -> Saved:
    settings, learnt = saved["settings"], dict(saved["learnt"])
    encoder = learnt.pop("encoder_", None)
    if "seen_prototypes_" in learnt:  # absent where a method has a fit of its own
        kept = "feature_names", "attribute_names", "seen_names", "seen_prototypes"
        learnt["known_"] = {name: learnt.pop(f"{name}_") for name in kept}
        learnt["known_"] |= {"n_features": learnt.pop("n_features_in_"), "encoder": encoder}
    if issubclass(kind, KernelMeans) and "seen_embeddings_" in learnt:
        # The default method then had one lift, and no variances.
        learnt |= {"class_lift_": learnt["lift_"], "variance_cost_": 0.0}
        learnt["seen_embeddings_"] = np.pad(learnt["seen_embeddings_"], [(0, 0), (0, 1)])
    # Format 1 does not say whether a search ran, but every search leaves an offset.
    grids = [kind.search_space] if isinstance(kind.search_space, dict) else kind.search_space
    searched = {"preprocess", "seen_offset"}.union(*grids) & settings.keys()
    tuned = sorted(searched) if settings["seen_offset"] else []
    return {"settings": settings, "tuned": tuned, "learnt": learnt}


def _from_format_2(saved: Saved, kind: type[ZeroShotEstimator]) -> Saved:
    """Part ``known_`` into the class table, which keeps its order, and the reader."""
    learnt = dict(saved["learnt"])
    if old := learnt.pop("known_", None):
        seen, is_whole = old["seen_prototypes"], old.get("table") is not None
        table, names = (old["table"], old["names"]) if is_whole else (seen, old["seen_names"])
        rows = np.array([*map(names.index, old["seen_names"])]) if names else find_rows(seen, table)
        read = {key: old[key] for key in ("feature_names", "encoder", "roles") if key in old}
        if any(part.has_text and is_siglip_2(part.name) for part in parts(old.get("encoder"))):
            warn(_REFIT)
        reader = Reader(old["n_features"], **read, schema=old.get("description", Schema()))
        learnt |= {
            "n_features_in_": old["n_features"],
            "fitted_classes_": FittedClasses(
                table, rows, old.get("labels"), names, old["attribute_names"]
            ),
            "reader_": reader or None,
        }
    return saved | {"learnt": learnt}


#: What reads the kinds of record that only older files hold.
RETIRED: dict[str, Any] = {"KnownInput": dict, "Description": Schema}
#: Entry n - 1 takes format n to format n + 1.
MIGRATIONS = [_from_format_1, _from_format_2]
