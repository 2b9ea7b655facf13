"""Where an import came from, so that `save` can start from the same files."""

import dataclasses


@dataclasses.dataclass(frozen=True, eq=False)
class Origin:
    """It holds only plain data, and so pickles with its import.

    Attributes:
        graph, checkpoint: The absolute paths of the graph's file, and of the checkpoint's prefix.
        is_folder: The user named the folder, and not a file or a prefix.
        checksums: Those of the files as they were loaded, and as each `save` has written them.
    """

    graph: str
    checkpoint: str | None
    signature: str | None
    is_folder: bool
    checksums: list[tuple[int, ...]]
