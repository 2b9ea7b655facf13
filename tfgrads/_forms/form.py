"""What a form is."""

import dataclasses
from collections.abc import Callable, Collection
from typing import Any

REFERENCE = "reference"
CPU, GPU, TPU = PLATFORMS = ("cpu", "gpu", "tpu")
LARGE = 2**20  # Below so many elements, a `cond` or a loop costs a chip more than a pass saves.


@dataclasses.dataclass(frozen=True)
class Form:
    """Another way to the reference's results. It is traced only if chosen, never differentiated.

    Attributes:
        name: Shared by the forms of a forward and a backward pass that belong together.
        platforms: Where it is preferred to the reference and to the forms after it.
        run: Takes the reference's arguments, and returns the same leaves.
        serves: Says, given the arguments, whether it covers their shapes and dtypes.
        needs: What `serves` asks for, in words.
        obstacle: Why it cannot run here, if that is known already. Only a report keeps such a form.
        is_kernel: XLA cannot partition it, and an export must not hold it. Its `run` is also given
            the types of the leaves, as `results=`.
        elsewhere: Runs a kernel that is forced on another platform, in an interpreter.
        is_enabled: False leaves it out unless it is forced by name.
        under_vmap: False drops it when the call is batched.
        least_size: Unless it is forced, it needs an argument of so many elements, batched or not.
        needs_x64: It is traced in JAX's x64 mode, though its results keep the reference's dtypes.
    """

    name: str
    platforms: Collection[str]
    run: Callable[..., Any]
    serves: Callable[..., bool] = lambda *_: True
    needs: str = "other shapes or dtypes"
    obstacle: str = ""
    is_kernel: bool = False
    elsewhere: Callable[..., Any] | None = None
    is_enabled: bool = True
    under_vmap: bool = True
    least_size: int = 0
    needs_x64: bool = False

    def wrapped(self, wrap: Callable[..., Any]) -> "Form":
        elsewhere = self.elsewhere and wrap(self.elsewhere)
        return dataclasses.replace(self, run=wrap(self.run), elsewhere=elsewhere)

    def barred(self, obstacle: str) -> "Form":
        return dataclasses.replace(self, obstacle=self.obstacle or obstacle)
