"""A growing column holds what was added, and takes little room on another's word."""

import tracemalloc

import numpy as np
import pytest

from foreseal.schemas.arrays import Growing


@pytest.mark.parametrize("expected", [0, 1, 700, 5000, 10**15])
def test_it_holds_its_parts_end_to_end_whatever_was_expected(expected):
    dice, column, parts, earlier = np.random.default_rng(0), Growing(np.int32, expected), [], []
    for number in range(60):
        part = dice.integers(10**9, size=number % 4 * number, dtype=np.int32)
        parts.append(part + 0.5 if number == 41 else part)
        column.add(parts[-1])
        earlier.append(column.values)
    for count, values in enumerate(earlier, 1):
        whole = np.concatenate(parts[:count])
        assert (values.dtype, values.tolist()) == (whole.dtype, whole.tolist())


def test_a_wider_part_widens_it_though_that_part_is_empty():
    column = Growing(np.int32, 10)
    column.add(np.empty(0))
    assert (column.values.dtype, len(column.values)) == (np.float64, 0)


def test_its_room_keeps_in_step_with_what_it_holds():
    tracemalloc.start()
    try:
        column = Growing(np.int64, 10**7)
        for _ in range(100):
            column.add(np.arange(100))
        assert tracemalloc.get_traced_memory()[1] < 40 * column.values.nbytes
    finally:
        tracemalloc.stop()
