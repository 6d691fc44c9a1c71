# The microkernels are compiled once for each instruction set, and nothing else gets its flags.
# native/kernels/isa.cc lists the sets too, and chooses among those that the CPU has.
set(known_isas scalar)
if(architecture STREQUAL "x86_64")
  list(APPEND known_isas avx2 avx512)
  set(avx2_flags -mavx2 -mfma -mf16c)
  set(avx512_flags -mavx512f -mavx512vl -mavx512dq -mavx512bw -mfma)
  if(WIN32)
    # There GCC aligns the stack to only 16 bytes, yet spills wider vectors with aligned moves.
    foreach(isa avx2 avx512)
      list(APPEND ${isa}_flags $<$<CXX_COMPILER_ID:GNU>:-Wa,-muse-unaligned-vector-move>)
    endforeach()
  endif()
  # These microkernels run several long chains of dependent steps, which this pass interleaves.
  set_property(SOURCE native/kernels/microkernels/elementwise/steps.cc native/kernels/microkernels/reduction/softmax.cc
    native/kernels/microkernels/sequence/weigh_scores.cc
    PROPERTY COMPILE_OPTIONS "$<$<CXX_COMPILER_ID:GNU>:-fschedule-insns;-fsched-pressure>")
  # With registers allocated loop by loop, a tile copies its sums about in each step.
  set_property(SOURCE native/kernels/microkernels/gemm/gemm.cc
    native/kernels/microkernels/quantized/short_sums.cc
    PROPERTY COMPILE_OPTIONS "$<$<CXX_COMPILER_ID:GNU>:-fira-region=one>")
  # These tiles keep both their sums and their addresses only if every loop has its own allocation.
  set_property(SOURCE native/kernels/microkernels/quantized/gemm.cc
    PROPERTY COMPILE_OPTIONS "$<$<CXX_COMPILER_ID:GNU>:-fira-region=all>")
  # The ends of these rows are too short to be worth narrower vector loops of their own.
  set_property(SOURCE native/kernels/microkernels/tensor/transpose.cc
    PROPERTY COMPILE_OPTIONS $<$<CXX_COMPILER_ID:GNU>:--param=vect-epilogues-nomask=0>)
elseif(architecture STREQUAL "aarch64")
  list(APPEND known_isas neon)
  # GCC's first scheduling pass hoists every load in a tile, and then spills its sums.
  set(neon_flags $<$<CXX_COMPILER_ID:GNU>:-fno-schedule-insns>)
  # Every such CPU has NEON, so the other set runs only where it is asked for.
  set(scalar_flags $<$<CONFIG:Release>:-Os> -DLITE_SMALL)
elseif(architecture STREQUAL "wasm32")
  set(known_isas simd128 relaxed)
  # Clang 21 contracts a * b + c into a relaxed_madd with its operands in the wrong order.
  set(relaxed_flags -mrelaxed-simd -ffp-contract=off)
elseif(architecture STREQUAL "armv7")
  list(APPEND known_isas neon)
  set(neon_flags -march=armv7-a -mfpu=neon-vfpv4)
  if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
    # This NEON flushes denormals, so GCC uses it for floats only under unsafe math. The flags that
    # follow take back all that would regroup or approximate the arithmetic.
    list(APPEND neon_flags -fno-schedule-insns -mfp16-format=ieee -funsafe-math-optimizations
      -fno-associative-math -fno-reciprocal-math -fsigned-zeros -ftrapping-math)
  endif()
endif()

string(REPLACE "," ";" isas "${LITE_ISAS}")
if(NOT isas)
  set(isas ${known_isas})
endif()
list(REMOVE_DUPLICATES isas)

file(GLOB_RECURSE vector_sources CONFIGURE_DEPENDS native/kernels/microkernels/*.cc)
foreach(isa IN LISTS isas)
  if(NOT isa IN_LIST known_isas)
    list(JOIN known_isas ", " known)
    message(FATAL_ERROR "${architecture} has no instruction set '${isa}': use ${known}")
  endif()
  add_library(lite_${isa} OBJECT ${vector_sources})
  set_target_properties(lite_${isa} PROPERTIES UNITY_BUILD OFF)
  target_compile_definitions(lite_${isa} PRIVATE LITE_ISA=${isa} LITE_ISA_${isa})
  target_compile_options(lite_${isa} PRIVATE -ffp-contract=fast ${${isa}_flags})
  if(NOT LITE_SANITIZE AND NOT WIN32)
    # No exception passes through a microkernel, so none needs an unwind table.
    target_compile_options(lite_${isa} PRIVATE -fno-exceptions
      "$<$<CONFIG:Release>:-fno-asynchronous-unwind-tables;-fno-unwind-tables>")
  endif()
  if(isa STREQUAL "scalar" AND architecture STREQUAL "aarch64" AND "neon" IN_LIST isas)
    # Every such CPU has NEON, so this set runs only when LITE_ISA asks for it.
    target_compile_definitions(lite_${isa} PRIVATE LITE_SMALL LITE_ISA_IS_SPARE)
  endif()
  target_sources(lite_static PRIVATE $<TARGET_OBJECTS:lite_${isa}>)
endforeach()

list(JOIN isas "," built_isas)
set_property(SOURCE native/kernels/isa.cc PROPERTY COMPILE_DEFINITIONS
  LITE_BUILT_ISAS="${built_isas}")
