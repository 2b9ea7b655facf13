"""C++ kernels for CPU. They speed up the references and are never required."""

from tfgrads._native.dispatch import (
    LEAST_SIZE as LEAST_SIZE,
    NEEDS as NEEDS,
    are_on_offer as are_on_offer,
    call as call,
    forms_around_kernels as forms_around_kernels,
    instruction_sets as instruction_sets,
    kernel_forms as kernel_forms,
    no_kernel as no_kernel,
    rows_of as rows_of,
    serves as serves,
    transposed as transposed,
)
