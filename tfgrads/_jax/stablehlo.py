"""Calls a serialized StableHLO module, such as one that jax2tf has put in a graph."""

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.extend import mlir as serialized
from jax.extend.mlir import ir
from jax.extend.mlir.dialects import func, stablehlo
from jax.interpreters import mlir

from tfgrads._jax.lowering import Lowering, tensor_type
from tfgrads._jax.primitives import primitive

# Any other custom call could run code of the file's choice, or needs one platform's library.
_HARMLESS_CALLS = ("Sharding", "mhlo.erf", "mhlo.tan", "mhlo.topk", "ApproxTopK")
_WITH_THE_HOST = tuple(f"stablehlo.{op}" for op in ("infeed", "outfeed", "send", "recv"))


class Refusal(Exception):
    """Says why a module cannot be called."""


class _Module(NamedTuple):
    """Its shapes are all known."""

    code: bytes
    shapes: tuple[tuple[int, ...], ...]  # Those of the results.
    dtypes: tuple[Any, ...]

    def __repr__(self) -> str:
        return "StableHLO"


def called(
    code: bytes, arrays: Sequence[jax.Array], dtypes: Sequence[Any], platform: int | None
) -> Any:
    """`platform` is the first argument of a module that was made for several."""
    types = (*((x.shape, x.dtype) for x in arrays),)
    dtypes = (*map(jax.dtypes.canonicalize_dtype, dtypes),)
    return _call.bind(*arrays, module=_Module(*_refined(code, types, platform), dtypes))


@functools.lru_cache(maxsize=32)
def _refined(code: bytes, types: tuple[Any, ...], platform: int | None) -> tuple[bytes, Any]:
    with mlir.make_ir_context() as context, ir.Location.unknown():
        try:
            module: Any = serialized.deserialize_portable_artifact(code, context)
            _add_main(module, [tensor_type(*x) for x in types], platform)
            code = serialized.refine_polymorphic_shapes(mlir.module_to_bytecode(module))
        except (RuntimeError, ValueError, KeyError, ir.MLIRError) as error:
            raise Refusal(
                f"its StableHLO cannot be read, or not with these inputs: {error}"
            ) from None
        module = ir.Module.parse(code)
        if others := sorted(_foreign_calls(module)):
            raise Refusal(f"its StableHLO calls {others}, which is not run. Use the JAX original")
        results = ir.SymbolTable(module.operation)["main"].type.results  # type: ignore[attr-defined]
        return code, (*((*y.shape,) for y in results),)


def _add_main(module: Any, types: Sequence[Any], platform: int | None) -> None:
    """A function of these types that calls the old one, whose sizes may be open."""
    symbols = ir.SymbolTable(module.operation)
    old: Any = symbols["main"]
    symbols.set_symbol_name(old, "stored_main")
    symbols.set_visibility(old, "private")
    with ir.InsertionPoint(module.body):
        main: Any = func.FuncOp("main", (types, old.type.results))
    with ir.InsertionPoint(block := main.add_entry_block()):
        index = (
            []
            if platform is None
            else [stablehlo.constant(ir.DenseElementsAttr.get(np.array(platform, np.int32).data))]
        )
        pairs = zip(old.type.inputs, [*index, *block.arguments], strict=True)
        func.ReturnOp(
            func.CallOp(
                old.type.results, "stored_main", [stablehlo.convert(*pair) for pair in pairs]
            ).results
        )


def _foreign_calls(module: Any) -> set[str]:
    found = set()

    def note(op: Any) -> Any:
        if op.name == "stablehlo.custom_call":
            found.add(op.attributes["call_target_name"].value)
        found.update([op.name] * (op.name in _WITH_THE_HOST))
        return ir.WalkResult.ADVANCE

    module.operation.walk(note)
    return found - {*_HARMLESS_CALLS}


def _lower(lowering: Lowering, *, module: _Module) -> Any:
    context = lowering.context.module_context
    name = mlir.merge_mlir_modules(
        context.module, "stored", ir.Module.parse(module.code), context.symbol_table
    )
    types = [*map(tensor_type, module.shapes, module.dtypes)]
    return func.CallOp(types, name, [*lowering.values]).results


def _batch(axis: Any, arrays: Any, dims: Any, *, module: _Module) -> Any:
    """One example at a time."""
    if all(dim is None for dim in dims):
        return _call.bind(*arrays, module=module), [None] * len(module.shapes)

    def one(i: jax.Array) -> Any:
        parts = (x if dim is None else jnp.take(x, i, dim) for x, dim in zip(arrays, dims))
        return _call.bind(*parts, module=module)

    return jax.lax.map(one, jnp.arange(axis.size)), [0] * len(module.shapes)


@functools.partial(jax.jit, static_argnames="module", inline=True)
def _run(*arrays: jax.Array, module: _Module) -> Any:
    return _call.bind(*arrays, module=module)


def _run_compiled(*arrays: jax.Array, module: _Module) -> Any:
    with jax.disable_jit(False):
        return _run(*arrays, module=module)


_call: Any = primitive(
    "tfgrads_stablehlo",
    _run_compiled,
    lambda *_, module: [*map(jax.core.ShapedArray, module.shapes, module.dtypes)],
    lower=_lower,
    batch=_batch,
)
