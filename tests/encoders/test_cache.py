"""Nothing damaged is served from a cache."""

import numpy as np
import pytest

from zsl.disk.cache import open_cache

VECTORS = {f"key {n}": np.random.default_rng(n).bytes(1536) for n in range(40)}


@pytest.mark.filterwarnings("ignore:the cache")
@pytest.mark.parametrize("damage", ["cut", "zeros", "noise"])
def test_damaged_vectors_are_never_served_and_can_be_stored_again(tmp_path, damage):
    path, rng = tmp_path / "f.csv.cache", np.random.default_rng(0)
    with open_cache(path) as store:
        store.add(VECTORS)
    whole, n_served = path.read_bytes(), []
    for start in [0, 16, len(whole) - 300, *rng.integers(len(whole) - 300, size=25)]:
        patch = bytes(200) if damage == "zeros" else rng.bytes(200)
        path.write_bytes(whole[:start] + (b"" if damage == "cut" else patch + whole[start + 200 :]))
        with open_cache(path) as store:
            served = store.get(VECTORS)
            assert served.items() <= VECTORS.items()
            store.add({key: VECTORS[key] for key in VECTORS.keys() - served})
            assert len(store.get(VECTORS)) == len(VECTORS)
        n_served.append(len(served))
    assert min(n_served) == 0 and (damage == "cut" or len(VECTORS) - 1 in n_served)


def test_a_file_named_as_the_cache_by_mistake_is_kept(tmp_path):
    (path := tmp_path / "notes.txt").write_text("field notes")
    with pytest.raises(OSError, match="cannot use the cache"), open_cache(path):
        pass
    assert path.read_text() == "field notes"
