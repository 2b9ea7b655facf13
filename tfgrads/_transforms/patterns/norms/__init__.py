"""Runs other libraries' batch, layer, RMS and group norms in fewer passes."""

from tfgrads._transforms.patterns.norms.reading import fused as fused
