from itertools import product

from tests.paddle_import.fuzzing import attempt


def test_a_damaged_model_runs_or_is_refused():
    seen = set(map(attempt, range(150)))
    assert seen >= set(product(["protobuf", "pir", "parameters"], ["refused", "ran"]))
