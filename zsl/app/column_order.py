"""Match the columns of new input with those that a model was fitted on."""

from zsl.core.spelling import respell, suggest


def column_order(
    names: list[str] | None, width: int, fitted: list[str] | None, fitted_width: int, what: str
) -> list[int] | slice:
    """Find the fitted columns among the given ones: by name where both sides have names."""
    if names is None or fitted is None or names == fitted:
        if width != fitted_width:
            raise ValueError(f"{what} has {width} columns; the model was fitted on {fitted_width}")
        if fitted is None and names is not None and _is_shuffled_numbering(names):
            raise ValueError(
                f"{what} numbers its columns out of order, and the model knows them only by "
                "position: put them in the order that it was fitted on, without these numbers"
            )
        return slice(None)
    spelt = respell(names, fitted)
    names = spelt if len(set(spelt)) == len(spelt) else names
    position = {name: index for index, name in enumerate(names)}
    extra = sorted(position.keys() - set(fitted))
    for name in fitted:
        if name not in position:
            raise ValueError(f"{what} lacks the model's column {name!r}{suggest(name, extra)}")
    if extra:
        raise ValueError(f"{what} has a column {extra[0]!r} that the model was not fitted on")
    return [position[name] for name in fitted]


def _is_shuffled_numbering(names: list[str]) -> bool:
    numbers = list(map(str, range(len(names))))
    return names != numbers and set(names) == set(numbers)
