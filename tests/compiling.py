"""The suite compiles for the CPU with XLA's cheapest code generation, which halves its time.

That code rounds otherwise than users' does. So a test of accuracy or of compiled text is marked
`optimised`, and compiles as users do.

XLA repeats a cheap producer in each fusion that reads it. Unoptimised, one copy may fuse a multiply
with an add while another does not, and then `x == x.max()` holds nowhere. JAX's gradient of `max`
is 0 / 0 there, so an oracle should take the entry at `argmax`.
"""

import functools
import tempfile

import jax
from jax._src import compiler

CHEAP = {
    "xla_backend_optimization_level": 0,
    "xla_llvm_disable_expensive_passes": True,
    "xla_cpu_parallel_codegen_split_count": 1,
}
if jax.__version_info__ < (0, 11):
    CHEAP["xla_cpu_use_fusion_emitters"] = False

# As a user context it is part of every jit cache key, so the two modes share no executable.
optimised = jax.make_user_context(False)

# Many tests lower to the same text. A folder of its own keeps a worker from reading half a file.
_executables = tempfile.TemporaryDirectory(prefix="tfgrads-tests-")


def make_cheap():
    """XLA_FLAGS would not do: it holds for a whole process, and TensorFlow's XLA reads it too."""
    usual = compiler.get_compile_options

    def options(*args, env_options_overrides=None, backend=None, **kwargs):
        if backend and backend.platform == "cpu" and not optimised.value:
            env_options_overrides = CHEAP | dict(env_options_overrides or {})
        return usual(*args, env_options_overrides=env_options_overrides, backend=backend, **kwargs)

    compiler.get_compile_options = options
    jax.config.update("jax_compilation_cache_dir", _executables.name)
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.03)
    for name in ("as_text", "cost_analysis", "memory_analysis"):
        setattr(jax.stages.Compiled, name, only_if_optimised(getattr(jax.stages.Compiled, name)))


def only_if_optimised(function):
    @functools.wraps(function)
    def checked(*args, **kwargs):
        assert optimised.value, f"A test that calls {function.__name__} must be marked `optimised`."
        return function(*args, **kwargs)

    return checked


def compiled_when_warm(call):
    """The names of the programs that a second `call()` compiles or fetches from disk."""

    def listener(event, _, fun_name="", **__):
        if event.endswith("backend_compile_duration"):
            names.append(fun_name)

    names = []
    call()
    jax.monitoring.register_event_duration_secs_listener(listener)
    try:
        call()
    finally:
        jax.monitoring.unregister_event_duration_listener(listener)
    return names
