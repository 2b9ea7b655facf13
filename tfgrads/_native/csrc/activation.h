// What follows a batch norm's statistics. Every kernel spells it so, and gets the same bits.
#pragma once

#include <memory>

#include "simd.h"

namespace tfgrads {

TFGRADS_INLINE inline Floats standardised(Floats x, Floats mean, Floats remainder,
                                          Floats inverse_deviation) {
  return ((x - mean) - remainder) * inverse_deviation;
}

// A ReLU with a ceiling, which may be infinite. It keeps a NaN.
TFGRADS_INLINE inline Floats clipped(Floats y, Floats ceiling) {
  y = max(Floats{}, y);
  return ceiling < y ? ceiling : y;
}

// Lets a convolution normalise and clip its input as it reads, so that the result is never stored.
struct Activation {
  // From a call's inputs after its first two, if it has any.
  static std::unique_ptr<Activation> of(const Call& call, Index channels) {
    if (call.inputs.size() == 2) return nullptr;
    const auto vector = [&](int i) { return call.input<float>(2 + i, channels); };
    return std::make_unique<Activation>(Activation{vector(0), vector(1), vector(2), vector(3),
                                                   vector(4), channels,
                                                   float(call.number("ceiling"))});
  }

  void apply(const float* from, Index pixels, float* to, Index stride) const {
    const Activation a = *this;  // A local copy stays in registers.
    for (Index p = 0; p < pixels; ++p, from += a.channels, to += stride) {
      for_vectors(a.channels, [&](Index c, auto lanes) TFGRADS_INLINE {
        const auto at = [&](const float* vector) { return load(vector + c, lanes); };
        prefetch(from, c + 512);
        const Floats z =
            standardised(at(from), at(a.mean), at(a.remainder), at(a.inverse_deviation));
        store(to + c, clipped(z * at(a.scale) + at(a.offset), splat(a.ceiling)), lanes);
      });
    }
  }

  const float *scale, *offset, *mean, *remainder, *inverse_deviation;
  Index channels;
  float ceiling;
};

}  // namespace tfgrads
