"""What is raced on an accelerator: each input is several times the size of any cache."""

from collections.abc import Iterator

from benchmarks.workload import Workload
from benchmarks.workloads import losses, networks, normalisation, pooling, sequences

_IMAGES = [(128, 56, 56, 256), (128, 112, 112, 64), (512, 27, 27, 384)]
_LOGITS = [(4096, 32000), (131072, 1000)]


def workloads() -> Iterator[Workload]:
    yield from map(normalisation.batch_norm, _IMAGES)
    yield from map(losses.sparse_cross_entropy, _LOGITS)
    for kind in ("max", "avg"):
        yield from (pooling.fractional(kind, shape) for shape in _IMAGES)
        yield from (pooling.regular(kind, _IMAGES[0], size, 2) for size in (3, 2))
    yield networks.step("ResNet-50 step", networks.resnet50, (32, 224, 224, 3))
    yield networks.step("MobileNetV2 step", networks.mobilenet_v2, (64, 224, 224, 3))
    yield networks.step(
        "Fractional-pooling network step", networks.fractional_network, (512, 64, 64, 3)
    )
    for family, name in (("Softmax", "softmax"), ("Log-softmax", "log_softmax")):
        yield from (losses.softmax(family, name, shape) for shape in _LOGITS)
    yield normalisation.batch_norm(_IMAGES[0], is_training=False)
    yield normalisation.bias_gradient(_IMAGES[0])
    yield normalisation.lrn(_IMAGES[0])
    yield losses.top_k(16, _LOGITS[0])
    yield sequences.ctc((1000, 128, 1024), 200)
