"""Passes on, passes off and `reference` agree with onnxruntime on random models."""

from lite.passes.pipeline import CHAINING, FUSING
from tests.properties.campaign import check_seed


def test_random_models(tmp_path):
    applied = set().union(*(check_seed(seed, tmp_path) for seed in range(200)))
    # Or the models have stopped reaching the rules that they are there to test.
    every = [rule for phase in FUSING + CHAINING for rule in phase]
    rules = {r.__name__ for r in every if "quantization" not in r.__module__}
    assert len(applied & rules) >= 0.8 * len(rules), rules - applied
