"""The `cuda` target's kernels: CUDA C++ in `sources/`, and here what launches it."""

from lite.backends.cuda import CudaBackend
from lite.kernels import register_backend
from lite.kernels.cuda import (  # noqa: F401  Importing a module registers its kernels.
    attention,
    blocks,
    chains,
    creation,
    decoding,
    elementwise,
    gemm,
    image,
    movement,
    quantized,
    recurrent,
    reductions,
    regions,
    scans,
    scatter,
    selection,
    sparse,
    tensor_gemm,
    trees,
    typed_matmul,
)
from lite.kernels.cuda.base import CudaKernel, Launch

register_backend("cuda", CudaBackend)

__all__ = ["CudaKernel", "Launch"]
