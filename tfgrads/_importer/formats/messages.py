"""Protobuf classes for the fields of TensorFlow's files that we read. Others are skipped."""

import functools
from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

from tfgrads._importer.formats.attributes import REFERENCE, TYPES

# A field is its number and type. "*" repeats it, "?" makes it one of the message's alternatives,
# and "{}" makes it a map from strings.
FIELDS = {
    "Dim": {"size": "1 int64"},
    "TensorShapeProto": {"dim": "2 Dim *", "unknown_rank": "3 bool"},
    "TensorProto": {
        "dtype": "1 DataType",
        "tensor_shape": "2 TensorShapeProto",
        "tensor_content": "4 bytes",
        "float_val": "5 float *",
        "double_val": "6 double *",
        "int_val": "7 int32 *",
        "string_val": "8 bytes *",
        "scomplex_val": "9 float *",
        "int64_val": "10 int64 *",
        "bool_val": "11 bool *",
        "dcomplex_val": "12 double *",
        "half_val": "13 int32 *",
        "uint32_val": "16 uint32 *",
        "uint64_val": "17 uint64 *",
    },
    "NameAttrList": {"name": "1 string"},
    "AttrList": {
        "s": "2 bytes *",
        "i": "3 int64 *",
        "f": "4 float *",
        "b": "5 bool *",
        "type": "6 DataType *",
        "shape": "7 TensorShapeProto *",
        "tensor": "8 TensorProto *",
        "func": "9 NameAttrList *",
    },
    "AttrValue": {
        "list": "1 AttrList ?",
        "s": "2 bytes ?",
        "i": "3 int64 ?",
        "f": "4 float ?",
        "b": "5 bool ?",
        "type": "6 DataType ?",
        "shape": "7 TensorShapeProto ?",
        "tensor": "8 TensorProto ?",
        "func": "10 NameAttrList ?",
    },
    "ArgDef": {
        "name": "1 string",
        "type": "3 DataType",
        "type_attr": "4 string",
        "number_attr": "5 string",
        "type_list_attr": "6 string",
        "is_ref": "16 bool",
    },
    "AttrDef": {"name": "1 string", "type": "2 string", "default_value": "3 AttrValue"},
    "OpDef": {
        "name": "1 string",
        "input_arg": "2 ArgDef *",
        "output_arg": "3 ArgDef *",
        "attr": "4 AttrDef *",
        "is_stateful": "17 bool",
    },
    "OpList": {"op": "1 OpDef *"},
    "NodeDef": {
        "name": "1 string",
        "op": "2 string",
        "input": "3 string *",
        "attr": "5 AttrValue {}",
    },
    "FunctionDef": {"signature": "1 OpDef", "node_def": "3 NodeDef *", "ret": "4 string {}"},
    "GradientDef": {"function_name": "1 string", "gradient_func": "2 string"},
    "RegisteredGradient": {"gradient_func": "1 string", "registered_op_type": "2 string"},
    "FunctionDefLibrary": {
        "function": "1 FunctionDef *",
        "gradient": "2 GradientDef *",
        "registered_gradients": "3 RegisteredGradient *",
    },
    "VersionDef": {"producer": "1 int32"},
    "GraphDef": {
        "node": "1 NodeDef *",
        "library": "2 FunctionDefLibrary",
        "versions": "4 VersionDef",
    },
    "MetaInfoDef": {"stripped_op_list": "2 OpList", "tags": "4 string *"},
    "SaverDef": {"restore_op_name": "3 string"},
    "NodeList": {"value": "1 string *"},
    "BytesList": {"value": "1 bytes *"},
    "CollectionDef": {"node_list": "1 NodeList", "bytes_list": "2 BytesList"},
    "VariableDef": {"variable_name": "1 string", "initial_value_name": "6 string"},
    "TensorInfo": {"name": "1 string"},
    "SignatureDef": {
        "inputs": "1 TensorInfo {}",
        "outputs": "2 TensorInfo {}",
        "defaults": "4 TensorProto {}",
    },
    "ObjectReference": {"node_id": "1 int32", "local_name": "2 string"},
    "SavedVariable": {"trainable": "3 bool", "name": "6 string"},
    "SavedConstant": {"operation": "1 string"},
    "CapturedTensor": {"name": "1 string"},
    "SavedObject": {
        "children": "1 ObjectReference *",
        "variable": "7 SavedVariable ?",
        "constant": "9 SavedConstant ?",
        "captured_tensor": "12 CapturedTensor ?",
    },
    "NoneValue": {},
    "Values": {"values": "1 StructuredValue *"},
    "StructuredValue": {
        "none_value": "1 NoneValue ?",
        "list_value": "51 Values ?",
        "tuple_value": "52 Values ?",
    },
    "SavedConcreteFunction": {"bound_inputs": "2 int32 *", "output_signature": "4 StructuredValue"},
    "SavedObjectGraph": {
        "nodes": "1 SavedObject *",
        "concrete_functions": "2 SavedConcreteFunction {}",
    },
    "MetaGraphDef": {
        "meta_info_def": "1 MetaInfoDef",
        "graph_def": "2 GraphDef",
        "saver_def": "3 SaverDef",
        "collection_def": "4 CollectionDef {}",
        "signature_def": "5 SignatureDef {}",
        "object_graph_def": "7 SavedObjectGraph",
    },
    "SavedModel": {"meta_graphs": "2 MetaGraphDef *"},
    "CheckpointState": {"model_checkpoint_path": "1 string"},
    "BundleHeaderProto": {"num_shards": "1 int32", "endianness": "2 int32"},
    "Extent": {"start": "1 int64", "length": "2 int64 ?"},
    "TensorSliceProto": {"extent": "1 Extent *"},
    "BundleEntryProto": {
        "dtype": "1 DataType",
        "shape": "2 TensorShapeProto",
        "shard_id": "3 int32",
        "offset": "4 int64",
        "size": "5 int64",
        "crc32c": "6 fixed32",
        "slices": "7 TensorSliceProto *",
    },
}


@functools.cache
def message(name: str) -> Any:
    return message_factory.GetMessageClass(_pool().FindMessageTypeByName(f"tfgrads.{name}"))


@functools.cache
def _pool() -> Any:
    """A pool of our own, so that nothing clashes with a TensorFlow in the same process."""
    file = descriptor_pb2.FileDescriptorProto(name="tfgrads", package="tfgrads", syntax="proto3")
    types = file.enum_type.add(name="DataType").value
    for number, (word, _) in enumerate(TYPES):
        types.add(name=f"DT_{word}", number=number)
        types.add(name=f"DT_{word}_REF", number=number + REFERENCE)
    for name, fields in FIELDS.items():
        described = file.message_type.add(name=name)
        for field, text in fields.items():
            _add_field(described, field, *text.split())
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return pool


def _add_field(owner: Any, name: str, number: str, kind: str, mark: str = "") -> None:
    field = owner.field.add(name=name, number=int(number))
    field.label = field.LABEL_REPEATED if mark in ("*", "{}") else field.LABEL_OPTIONAL
    if mark == "{}":
        entry = owner.nested_type.add(name=f"{name.title().replace('_', '')}Entry")
        entry.options.map_entry = True
        _add_field(entry, "key", "1", "string")
        _add_field(entry, "value", "2", kind)
        kind = f"{owner.name}.{entry.name}"
    if mark == "?":
        field.oneof_index = 0
        if not owner.oneof_decl:
            owner.oneof_decl.add(name="value")
    if kind.islower():
        field.type = getattr(field, f"TYPE_{kind.upper()}")
    else:
        field.type = field.TYPE_ENUM if kind == "DataType" else field.TYPE_MESSAGE
        field.type_name = f".tfgrads.{kind}"
