"""What differs between the supported versions of JAX."""

import jax

NUMBER = jax.__version__
IS_TESTED = jax.__version_info__[:2] <= (0, 12)
# Differentiating a scan inlines the custom_jvp calls in its body.
SCAN_INLINES_CUSTOM_JVP = jax.__version_info__ < (0, 11)
# The partitioner counts the filter gradient of images that are split spatially once per replica.
SPLIT_IMAGES_OVERCOUNT = jax.__version_info__ < (0, 12, 1)
# On a CPU, a convolution reads past an axis that it crops at its start and pads at its end.
CROPPING_OVERRUNS = jax.__version_info__ < (0, 12, 2)
# On a CPU, a bfloat16 product widens its factors unless it is asked for a float32 result.
HALF_PRODUCTS_WIDEN = jax.__version_info__ < (0, 12, 2)
