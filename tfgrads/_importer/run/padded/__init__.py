"""Arrays whose length depends on data. Under jit each has room for the most rows it can have."""

from tfgrads._importer.run.padded.arrays import (
    ADVICE as ADVICE,
    Measure as Measure,
    Padded as Padded,
)
from tfgrads._importer.run.padded.dispatch import is_needed as is_needed, results as results
