import numpy as np
import pytest

from lite import LiteError
from lite.kernels import open_backend
from tests.support import queued_device  # noqa: F401

KB = 1024


def context_on(target):
    return open_backend(target).make_context()


def usage(context):
    allocator = context.temporaries
    return allocator.in_use, allocator.waiting, allocator.cached


@pytest.mark.parametrize("target", ["host", "reference"])
def test_on_host_a_freed_block_is_reused_at_once(target):
    context = context_on(target)
    scratch = context.temporary((16, 16))
    address = scratch.address
    assert (scratch.dtype, scratch.shape, address % 64) == (np.float32, (16, 16), 0)
    assert usage(context) == (KB, 0, 0)
    del scratch
    assert usage(context) == (0, 0, KB)
    assert context.temporary((KB,), np.uint8).address == address


@pytest.mark.parametrize("target", ["host", "reference"])
def test_scratch_can_be_shared_and_outlive_its_context(target):
    context = context_on(target)
    scratch = context.temporary((256,))
    first, second = scratch.numpy(), scratch.numpy()[128:]
    first[...] = 7
    del scratch, first
    context.temporary((256,)).numpy()[...] = 0
    assert usage(context) == (KB, 0, KB)
    del context
    assert (second == 7).all()


def test_on_an_asynchronous_place_a_freed_block_waits_for_release():
    context = context_on("queued")
    address = context.temporary((256,)).address
    other = context.temporary((256,))
    assert other.address != address and usage(context) == (KB, KB, 0)
    context.temporaries.release()
    assert usage(context) == (KB, 0, KB) and context.temporary((256,)).address == address


def test_passing_the_limit_synchronises_and_then_empties_the_queue():
    context, seen = context_on("queued"), []
    context.temporaries.limit = 2 * KB
    context.queue.append(lambda: seen.append(usage(context)))
    blocks = [context.temporary((256,)) for _ in range(3)]
    del blocks[1:]
    assert not seen and usage(context) == (KB, 2 * KB, 0)
    blocks.clear()
    assert seen == [(0, 3 * KB, 0)] and usage(context) == (0, 0, 3 * KB)


def test_shrinking_waits_for_the_place_and_spares_what_is_in_use():
    context, seen = context_on("queued"), []
    context.queue.append(lambda: seen.append("finished"))
    kept, _ = context.temporary((256,)), context.temporary((512,)).address
    context.temporaries.shrink()
    assert seen == ["finished"] and usage(context) == (kept.nbytes, 0, 0)


def test_changing_sizes_do_not_pile_up():
    context = context_on("host")
    for kilobytes in range(1, 2000, 7):
        context.temporary((kilobytes * KB,), np.uint8)
    assert context.temporaries.cached <= 2 * 2000 * KB


@pytest.mark.parametrize(
    ("shape", "dtype", "message"),
    [
        ((-1,), "f", "cannot have the shape"),
        ((2**40, 2**40), "f", "cannot have the shape"),
        ((2**58,), "f", "out of memory"),
        ((1,), object, "holds numbers"),
    ],
)
def test_an_impossible_tensor_is_refused(shape, dtype, message):
    with pytest.raises(LiteError, match=message):
        context_on("host").temporary(shape, dtype)
