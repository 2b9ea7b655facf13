"""One result, and several ways to compute it: a reference, and named forms."""

from tfgrads._forms.choice import in_best_form as in_best_form
from tfgrads._forms.form import CPU as CPU, GPU as GPU, LARGE as LARGE, TPU as TPU, Form as Form
from tfgrads._forms.guards import (
    after as after,
    anew as anew,
    guarded as guarded,
    mended as mended,
    quick_if as quick_if,
)
