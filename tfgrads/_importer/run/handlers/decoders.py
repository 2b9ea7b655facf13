"""An op that pads its results under jit, where a graph would take the padding for data."""

from typing import Any

from tfgrads._importer.run import folding
from tfgrads._importer.run.interpreter import Frame, handles
from tfgrads._importer.run.padded import Padded
from tfgrads._jax import tracing


@handles("CTCGreedyDecoder")
def _decode(
    frame: Frame, inputs: Any, sequence_length: Any, *, merge_repeated: bool, blank_index: int
) -> list[Any]:
    attrs = {"merge_repeated": merge_repeated, "blank_index": blank_index}
    *labels, cost = folding.called("CTCGreedyDecoder", [inputs, sequence_length], attrs)
    if tracing.any_traced(labels):
        labels = [Padded(part, None, "what CTCGreedyDecoder decodes") for part in labels]
    return [*labels, cost]
