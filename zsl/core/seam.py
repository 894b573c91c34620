"""The one way up from the mathematics to `zsl.app`, which the import linter allows here alone.

Arrays go straight down. Paths, sheets and pictures go to a reader, which returns arrays. Class
names and confidence work on the scores, from outside. A plain fit and its scores use none of them.
"""

from types import ModuleType


def reader() -> ModuleType:
    """Return the functions that turn anything but arrays into arrays."""
    from zsl.app import reader

    return reader


def names() -> ModuleType:
    """Return the functions that weigh class names beside a model's scores, and guess labels."""
    from zsl.app.names import learning

    return learning


def confidence() -> ModuleType:
    """Return the functions that give probabilities, unfamiliar rows and the accuracy to expect."""
    from zsl.app.confidence import measuring

    return measuring
