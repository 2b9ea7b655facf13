"""Tells from its first bytes what a file is, when it is not one that can be loaded."""

import re

from tfgrads._importer.read import sorted_table

HEAD = 512  # The bytes that it takes.
_EXPORT = "Open it with Keras, and call from_tf on the model or load what model.export writes."
_NOT_OURS = "which is not a TensorFlow graph."
_EXPLANATIONS = {
    b"version https://git-lfs": "is a Git LFS pointer, not the file itself. Run `git lfs pull`.",
    b"/annex/objects/": "is a git-annex pointer, not the file itself. Run `git annex get`.",
    b"\x89HDF\r\n": f"is a Keras HDF5 file, which holds no graph. {_EXPORT}",
    b"PK\3\4": "is a zip archive. Unpack it, unless it is a PyTorch file, or a Keras file, which "
    f"holds no graph. {_EXPORT}",
    b"\x1f\x8b": "is a gzip archive. Unpack it first.",
    rb".{257}ustar(\0| {2})": "is a tar archive. Unpack it first.",
    rb"BZh\d1AY|\xfd7zXZ\0|\(\xb5/\xfd|7z\xbc\xaf|Rar!\x1a": "is an archive. Unpack it first.",
    rb"....TFL3": "is a TFLite model. Load the SavedModel that it was converted from.",
    rb"(?i)(\xef\xbb\xbf)?\s*<(!doctype|html)": "is a web page. Download the raw file.",
    rb"(\xff\xfe|\xfe\xff\0)[\t-~]\0": "is text in UTF-16. Save it as UTF-8.",
    rb"\x80[\2-\5][\x95\x8a}\]c]": f"is a pickle, such as older PyTorch writes, {_NOT_OURS}",
    rb'....\0{4}\{"': f"is a safetensors file, {_NOT_OURS}",
    rb".{21}\x1a.brain\.Event:": "is a log for TensorBoard. Load the model's checkpoint instead.",
    rb'\n.{1,3}\x1a\x04root"': "is Keras's metadata. Load the folder of its SavedModel.",
    rb"\x83\xaf\x70\xd1\x0d\x88\x4a\x3f": "is a SavedModel in chunks, which cannot be read. "
    "Open it with TensorFlow, and use from_tf.",
}
ONNX = "is an ONNX model. Load the TensorFlow model that it was converted from, if there is one."


def explanation(head: bytes) -> str | None:
    found = (words for start, words in _EXPLANATIONS.items() if re.match(start, head, re.DOTALL))
    is_records = sorted_table.checksum(head[:8]).to_bytes(4, "little") == head[8:12]
    return next(found, f"is a TFRecord file, {_NOT_OURS}" if is_records else None)


def of_table(head: bytes) -> str:
    if re.match(rb"\0\0.\x08", head, re.DOTALL):  # Its first entry is the number of shards.
        return "is a checkpoint's index. Its name must be the checkpoint's, followed by .index."
    return (
        "is a checkpoint in the format of before TensorFlow 0.12. Restore it and save it again "
        "with tf.compat.v1.train.Saver."
    )


def of_text(text: str) -> str:
    """For text that does not begin with a field of TensorFlow's."""
    start = text[:4096].lstrip()
    if not re.match(r'\{\s*"', start):
        return f"is text, but not that of a TensorFlow graph: it begins with {start[:40]!r}."
    if re.search('"(modelTopology|weightsManifest|generatedBy)"', start):
        return "is a TensorFlow.js model. Load the model that it was converted from."
    if '"class_name"' in start:
        return f"is the configuration of a Keras model, which holds no graph. {_EXPORT}"
    return f"is JSON, {_NOT_OURS}"
