from concurrent.futures import ThreadPoolExecutor

import pytest
from threadpoolctl import threadpool_limits

from zsl.core.linalg import blas_threads, one_thread


@pytest.mark.parametrize("leaving", [(0, 1), (1, 0)])
def test_threads_that_overlap_leave_blas_as_it_was(leaving):
    with ThreadPoolExecutor(1) as setter:  # a thread that ends, and so gives up its claim on BLAS
        outer = setter.submit(threadpool_limits, 2, "blas").result()
    before, blocks = blas_threads(), [one_thread(), one_thread()]
    with ThreadPoolExecutor(1) as first, ThreadPoolExecutor(1) as second:
        threads = first, second
        for thread, block in zip(threads, blocks, strict=True):
            thread.submit(block.__enter__).result()
        assert first.submit(blas_threads).result() == 1
        for number in leaving:
            threads[number].submit(blocks[number].__exit__, None, None, None).result()
        after = blas_threads()
    outer.restore_original_limits()
    assert after == before
