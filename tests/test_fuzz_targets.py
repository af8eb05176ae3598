"""The fuzzer itself needs an extra and minutes. Its seeds keep its targets in step with the parsers."""

import pytest

from scripts.fuzz_targets import TARGETS


@pytest.mark.parametrize("name", TARGETS)
def test_each_seed_passes_its_targets_checks(name):
    target = TARGETS[name]
    seeds = target.seeds()
    assert len(seeds) > len(target.examples)
    for seed in seeds:
        target.run(seed)
