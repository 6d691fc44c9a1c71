import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import lite
from tests.support.runtime_models import assert_same, classifier, images


def together(count, work):
    """The results of `work(thread)` on `count` threads that start at the same time."""
    start = threading.Barrier(count, timeout=60)

    def after_the_start(thread):
        start.wait()
        return work(thread)

    with ThreadPoolExecutor(count) as pool:
        return list(pool.map(after_the_start, range(count)))


def raw(outputs):
    return [(array.shape, array.tobytes()) for array in outputs.values()]


def cases_of(thread):
    """Two feeds with shapes that no other thread has, and a lone predictor's results."""
    feeds = [images(1 + turn, 2 + thread, 9 - thread + turn, seed=thread) for turn in range(2)]
    return [(each, raw(lite.load(classifier(), threads=1).run(each))) for each in feeds]


def run_repeatedly(predictor, cases, runs):
    for run in range(runs):
        feeds, expected = cases[run // 3 % len(cases)]
        assert raw(predictor.run(feeds)) == expected


def test_eight_clones_are_bit_identical_to_a_lone_predictor():
    original = lite.load(classifier())
    together(8, lambda thread: run_repeatedly(original.clone(), cases_of(thread), 1000))


def test_clones_with_threads_of_their_own():
    feeds = images(2, 64, 64)
    cases = [(feeds, raw(lite.load(classifier(), threads=1).run(feeds)))]
    original = lite.load(classifier(), threads=3)
    together(3, lambda _: run_repeatedly(original.clone(), cases, 10))


@pytest.mark.parametrize(("target", "runs"), [("host", 300), ("reference", 10)])
def test_threads_on_one_predictor_take_turns(target, runs):
    predictor = lite.load(classifier(), targets=target)
    feeds = [images(1 + thread, 5, 3 + thread, seed=thread) for thread in range(4)]
    cases = [(each, raw(predictor.run(each))) for each in feeds]

    def work(thread):
        for _ in range(runs):
            run_repeatedly(predictor, [cases[thread]], 1)
            if thread == 0:
                predictor.shrink()
                assert "predictor 0" in str(predictor.scope.parent)

    together(4, work)


def test_resizing_during_runs_corrupts_nothing():
    predictor = lite.load(classifier())
    x = predictor.get_input(0)
    x.copy_from(images()["x"])

    def work(thread):
        for turn in range(200):
            try:
                if thread:
                    predictor.run()
                else:
                    x.resize((1 + turn % 7, 3, 4 + turn // 8, 5))
                    x.numpy()
            except lite.LiteError as error:
                assert "has not been set" in str(error)

    together(2, work)
    assert_same(predictor.run(images()), lite.load(classifier()).run(images()))


def test_a_clone_outlives_its_original_and_the_file(tmp_path):
    (path := tmp_path / "model.lite").write_bytes(classifier())
    original = lite.load(path)
    expected, clone = original.run(images()), original.clone().clone()
    del original
    path.unlink()
    assert_same(clone.run(images()), expected)


def test_two_threads_each_create_ten_predictors():
    feeds = images(2, 48, 48)
    expected = lite.load(classifier()).run(feeds)

    def work(_):
        predictors = [lite.load(classifier(), threads=2) for _ in range(10)]
        for predictor in predictors:
            assert_same(predictor.run(feeds), expected)

    together(2, work)


def test_results_can_be_dropped_on_another_thread():
    predictor, feeds = lite.load(classifier()), images()
    expected = predictor.run(feeds)["features"].copy()
    with ThreadPoolExecutor(1) as checker:
        checks = [
            checker.submit(np.array_equal, predictor.run(feeds)["features"], expected)
            for _ in range(300)
        ]
    assert all(check.result() for check in checks)
