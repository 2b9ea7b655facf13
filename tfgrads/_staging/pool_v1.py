from tfgrads._ops.nn.pooling.functions import avg_pool as avg_pool_v2
from tfgrads._ops.nn.pooling.functions import max_pool as max_pool_v2
from tfgrads._ops.nn.pooling.v1 import (
    avg_pool,
    dilation2d,
    erosion2d,
    max_pool,
    max_pool_with_argmax,
    pool,
)
from tfgrads._ops.nn.pooling.v1 import avg_pool as avg_pool2d

__all__ = [
    "avg_pool",
    "avg_pool2d",
    "avg_pool_v2",
    "dilation2d",
    "erosion2d",
    "max_pool",
    "max_pool_v2",
    "max_pool_with_argmax",
    "pool",
]
