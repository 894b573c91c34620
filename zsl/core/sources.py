"""Group the columns of a class table that are named ``source:name``."""

import re
from collections import defaultdict
from collections.abc import Sequence

# `wing: %` and CUB's `has_wing_color::blue` are headings that merely hold a colon.
_PREFIXED = re.compile(r"([^:]*[^:\s]):([^:\s=][^=]*)(=.*)?")
_MAX_SOURCES = 6
_WIDE = 50


def source_names(columns: Sequence[str]) -> list[str]:
    """Name each column's source, or give "".

    Every source counts as much as any other, so a stray heading must not become one. A source has
    five columns, or two that make up a fifth of the table. Where more than six prefixes have that
    many, they group traits, as in ``bill:hooked``, and only wide ones are sources.
    """
    matches = [_PREFIXED.fullmatch(column) if ":" in column else None for column in columns]
    members = defaultdict(set)
    for match in filter(None, matches):
        members[match[1]].add(match[2])
    sources = {s for s, m in members.items() if len(m) >= min(5, max(2, len(columns) / 5))}
    if len(sources) > _MAX_SOURCES or len(members) > 2 * _MAX_SOURCES:
        sources = {source for source in sources if len(members[source]) >= _WIDE}
    return [match[1] if match and match[1] in sources else "" for match in matches]
