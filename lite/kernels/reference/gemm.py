"""Dense layers and matrix multiplications, summed in float64 unless they are of integers."""

import numpy as np

from lite.ir.types import Array
from lite.kernels.reference.elementwise import apply_epilogue, run_program
from lite.kernels.reference.table import definition
from lite.ops import DenseParam, MatMulParam, SparseDenseParam
from lite.ops.panels import unpack
from lite.ops.sparse import unpack_sparse


@definition("dense")
def dense(param: DenseParam, x: Array, weights: Array, *extras: Array) -> Array:
    matrix = unpack(weights, param.channels).astype(np.float64)
    return apply_epilogue(x.astype(np.float64) @ matrix, param.epilogue, extras)


@definition("sparse_dense")
def sparse_dense(param: SparseDenseParam, x: Array, *others: Array) -> Array:
    matrix = unpack_sparse(param, *others[:3]).astype(np.float64)
    return apply_epilogue(x.astype(np.float64) @ matrix, param.epilogue, others[3:])


@definition("matmul")
def matmul(param: MatMulParam, a: Array, b: Array, *extras: Array) -> Array:
    b = b.swapaxes(-1, -2) if param.transpose_b else b
    if a.dtype != np.float32:
        return run_program(param.epilogue, [a @ b, *extras]) if param.epilogue else a @ b
    return apply_epilogue(a.astype(np.float64) @ b.astype(np.float64), param.epilogue, extras)
