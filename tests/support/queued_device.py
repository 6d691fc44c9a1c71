"""An asynchronous target with memory of its own, whose work waits in a queue until it is needed."""

import ctypes

from lite import ops
from lite.backends import Backend, Context, Tensor
from lite.kernels import Kernel, kernel, open_backend, reference, register_backend


class QueuedContext(Context):
    is_asynchronous = True

    def __init__(self, backend):
        super().__init__(backend)
        self.queue, self.recordings, self.log = [], {}, []

    def allocate(self, size):
        address, owner = super().allocate(size)
        ctypes.memset(address, 0xFF, size)  # NaN
        return address, owner

    def copy_sync(self, to, source, size, direction):
        self.synchronize()
        self.log.append(direction.name)
        super().copy_sync(to, source, size, direction)

    def synchronize(self):
        queue, self.queue = self.queue, []
        for work in queue:
            work()

    def run_segment(self, index, version, launch):
        if self.recordings.get(index, (None,))[0] == version:
            self.log.append("replay")
            self.queue += self.recordings[index][1]
        else:
            self.log.append("record")
            start = len(self.queue)
            launch()
            self.recordings[index] = version, self.queue[start:]


class QueuedBackend(Backend):
    uses_host_memory = False

    def make_context(self):
        return QueuedContext(self)


class QueuedKernel(Kernel):
    def run(self):
        host, param = open_backend("reference").make_context(), self.param
        inputs, outputs = (
            [Tensor(host, each.address, each.dtype, each.shape).numpy() for each in group]
            for group in (self.inputs, self.outputs)
        )

        def work():
            for output, result in zip(outputs, reference.evaluate(param, *inputs), strict=True):
                output[...] = result

        self.context.queue.append(work)


register_backend("queued", QueuedBackend)
for op_type in set(ops.OPS) & set(reference.DEFINITIONS) - {"reduce"}:
    kernel(op_type, "queued")(QueuedKernel)
