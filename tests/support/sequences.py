"""Assertions on lists of addresses, which are too long for unittest's own diff."""
import itertools


def assert_same(actual, expected, label):
    if actual == expected:
        return
    index = next(i for i, (a, b) in enumerate(itertools.zip_longest(actual, expected)) if a != b)
    near = slice(max(index - 3, 0), index + 4)
    raise AssertionError(f"{label}: {len(actual)} addresses for {len(expected)}, which differ at {index}:\n"
                         f"  actual   {' '.join(f'{address:x}' for address in actual[near])}\n"
                         f"  expected {' '.join(f'{address:x}' for address in expected[near])}")


def assert_within(part, whole, label):
    """`part` is `whole` with some addresses left out."""
    rest = iter(whole)
    for index, address in enumerate(part):
        if address not in rest:
            raise AssertionError(f"{label}: address {index} of {len(part)}, {address:x}, is out of place")
