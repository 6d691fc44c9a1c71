#include "kernels/vector/functions.h"

#define LITE_QUOTED(name) #name
#define LITE_NAME_OF(isa) LITE_QUOTED(isa)

namespace lite::LITE_ISA {

extern const VectorKernels kKernels = {
    LITE_NAME_OF(LITE_ISA), product,    depthwise,        step, fold, fold_row, blend, softmax_rows,
    softmax_columns,        layer_norm, transpose_matrix, peak,
};

}  // namespace lite::LITE_ISA
