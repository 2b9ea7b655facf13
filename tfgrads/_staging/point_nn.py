from tfgrads._ops.nn.activations import elu, leaky_relu, relu, relu6, selu, softplus, softsign

__all__ = ["elu", "leaky_relu", "relu", "relu6", "selu", "softplus", "softsign"]
