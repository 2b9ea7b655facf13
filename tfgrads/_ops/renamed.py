"""Arguments that TensorFlow accepts under an old name as well as a new one."""

from typing import Any

from tfgrads._core import checks


def either(**spellings: Any) -> Any:
    """The value of the one spelling that was given, or None."""
    given = [argument for argument, value in spellings.items() if value is not None]
    if len(given) > 1:
        raise checks.BadValue(f"{' and '.join(given)} mean the same, so give only one of them.")
    return spellings[given[0]] if given else None
