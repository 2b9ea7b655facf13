"""Work that is not a product by nature must not become a low-precision one on a GPU or TPU.

At JAX's default precision those chips round a product's factors to 10 or 7 bits. A CPU never does,
so only the program's text can tell.
"""

import re

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import tfgrads
from tests.ops.generic import CASES, all_forms, lowered, over
from tests.support import normal
from tfgrads import image, linalg, nn, signal, sparse
from tfgrads._forms import GPU, TPU
from tfgrads._forms.settings import forced

# These follow JAX's setting, as `jnp.matmul` does.
PRODUCTS = re.compile(r"^(Batch|Sparse)?MatMul|Einsum|Conv[23]?|LinearCrossEntropy|LSTM|GRU")


def low_precision_products(text):
    lines = re.findall(r"stablehlo\.(?:dot_general|convolution)\b.*", text)
    return [line for line in lines if "f32>" in line and line.count("HIGHEST") != 2]


@pytest.mark.skipif(jax.default_backend() != "cpu", reason="the other tests set the precision")
@over([case for case in CASES if not PRODUCTS.search(case.op)], deep=True)
def test_an_op_is_exact_in_every_form(case):
    for form in all_forms(case):
        assert low_precision_products(lowered(case, form).as_text()) == [], form


ENTRIES = np.int32([[0, 0], [1, 2], [3, 1], [3, 3]])
SQUARE = {
    "cholesky_solve": lambda a: linalg.cholesky_solve(a, a),
    "eig": lambda a: abs(linalg.eig(a)[1]),
    "eigh": lambda a: linalg.eigh(a)[1],
    "expm": linalg.expm,
    "logdet": linalg.logdet,
    "lstsq": lambda a: linalg.lstsq(a[:3], a[:3], 0.5) + linalg.lstsq(a, a, fast=False),
    "lu_solve": lambda a: a * linalg.lu_solve(*linalg.lu(jax.lax.stop_gradient(a)), a),
    "lu_reconstruct": lambda a: linalg.lu_reconstruct(a, np.arange(4)),
    "lu_matrix_inverse": lambda a: linalg.lu_matrix_inverse(a, np.arange(4)),
    "norm": lambda a: tfgrads.norm(a, 2, (0, 1)) + tfgrads.norm(a),
    "pinv": linalg.pinv,
    "tridiagonal": lambda a: linalg.tridiagonal_solve(
        a, linalg.tridiagonal_matmul(a[:3], a), "matrix"
    ),
    "dct": lambda a: signal.idct(signal.dct(a, 4)),
    "mdct": lambda a: signal.inverse_mdct(signal.mdct(a, 4)),
    "mfccs": signal.mfccs_from_log_mel_spectrograms,
    "stft": lambda a: signal.inverse_stft(signal.stft(a, 2, 1), 2, 1),
    "grayscale": lambda a: image.rgb_to_grayscale(a[None, :, :3]),
    **{
        f"resize {method}": lambda a, method=method: image.resize(
            a[..., None], (7, 3), method, antialias=True
        )
        for method in ("area", "bicubic", "bilinear", "gaussian", "lanczos3", "nearest")
    },
    "ctc_loss": lambda a: nn.ctc_loss([[1, 2]], jnp.tile(a[:, None], 25), [2], [4]),
    "embedding_lookup_sparse": lambda a: nn.embedding_lookup_sparse(
        a, *(sparse.SparseTensor(ENTRIES, x, (4, 4)) for x in (np.arange(4), a[0])), "sqrtn"
    ),
    "sampled_addmm": lambda a: sparse.sampled_addmm(ENTRIES, a[0], (4, 4), a, a)[1],
    "moments": lambda a: nn.moments(a, [0])[1],
    "global_norm": lambda a: tfgrads.clip_by_global_norm([a, a], 1.0)[0][0],
}


def for_a_chip(f, chip):
    with forced(chip), jax.default_matmul_precision(None):
        traced = jax.jit(jax.value_and_grad(lambda a: (f(a) ** 2).sum())).trace(normal(4, 4))
        return traced.lower(lowering_platforms=("tpu" if chip == TPU else "cuda",)).as_text()


@pytest.mark.slow
@pytest.mark.parametrize("name", SQUARE)
def test_a_function_made_of_several_ops_is_exact_too(name):
    for chip in (GPU, TPU):
        assert low_precision_products(for_a_chip(SQUARE[name], chip)) == []


def test_a_low_precision_product_is_noticed():
    assert low_precision_products(for_a_chip(lambda a: a @ a, TPU))
    assert not low_precision_products(for_a_chip(lambda a: jnp.dot(a, a, precision="highest"), TPU))
