"""`python -m tfgrads`: checks each op family on this device against NumPy in float64."""
