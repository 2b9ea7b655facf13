from tests.cases.case import Case, sample

_IMAGES = {
    "images": sample(2, 5, 6, 2),
    "ksizes": [1, 3, 2, 1],
    "strides": [1, 2, 1, 1],
    "rates": [1, 1, 2, 1],
    "padding": "SAME",
}
_TILES = {"ksizes": [1, 2, 3, 1], "strides": [1, 2, 3, 1], "rates": [1] * 4, "padding": "VALID"}
_VOLUMES = {
    "input": sample(2, 3, 4, 3, 2),
    "ksizes": [1, 2, 3, 2, 1],
    "strides": [1, 1, 2, 2, 1],
    "padding": "SAME",
}

CASES = [
    Case("ExtractImagePatches", _IMAGES, empty={"images": sample(0, 5, 6, 2)}),
    Case("ExtractImagePatches", _IMAGES | _TILES, "tiles"),
    Case("ExtractVolumePatches", _VOLUMES, empty={"input": sample(2, 0, 4, 3, 2)}),
]
