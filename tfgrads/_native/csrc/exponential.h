// The exponentials of a softmax row.
#pragma once

#include <cmath>

#include "simd.h"

namespace tfgrads {

// Computes values proportional to exp(x - top), for x <= top, to about one unit in the last place.
//
// Rounding x - top would cost up to 32 units. So a small `top` is never subtracted: it comes off
// the result's binary exponent instead. A large one is, and then the difference is exact.
class RowExponential {
 public:
  explicit RowExponential(float top) {
    const float shift = std::fabs(top) < 256 ? 0 : top;
    const float rest = top - shift;
    shift_ = splat(shift);
    lowest_ = splat(rest - 86.9f);
    magic_ = splat(kMagic + 127 - ((rest * kLog2E + kMagic) - kMagic));
    at_top_ = (*this)(splat(top))[0];
  }

  // Divide by this to get exp(x - top).
  float at_top() const { return at_top_; }

  TFGRADS_INLINE Floats operator()(Floats x) const {
    x -= shift_;
    const Floats rounded = x * kLog2E + magic_, n = rounded - magic_;
    const Floats r = (x - n * kLn2High) - n * kLn2Low;
    // A minimax fit to exp(r) on [-ln 2 / 2, ln 2 / 2], with relative error 9.2e-8.
    Floats p = r * 0.0082902295f + 0.0418983908f;
    p = ((p * r + 0.166676401f) * r + 0.499991461f) * r + 0.999999705f;
    const Floats result = (p * r + 1) * Floats(Words(rounded) << 23);
    return x < lowest_ ? Floats{} : result;
  }

 private:
  static constexpr float kMagic = 3 << 22;  // Adding it rounds to an integer, in the low bits.
  static constexpr float kLog2E = 1.44269504f;
  static constexpr float kLn2High = 355.f / 512, kLn2Low = 0.6931471805599453 - 355. / 512;

  Floats shift_, lowest_, magic_;
  float at_top_;
};

// The largest entry. It may skip a NaN, which then shows in the sum of the exponentials.
template <class T>
float row_largest(const T* x, Index n) {
  const Floats lowest = splat(-kInfinity);
  Floats tops[4] = {lowest, lowest, lowest, lowest};
  Index i = 0;
  for (; i + 4 * kLanes <= n; i += 4 * kLanes) {
    unrolled<4>([&](int k) { tops[k] = max(tops[k], load(x + i + k * kLanes)); });
  }
  Floats top = max(max(tops[0], tops[1]), max(tops[2], tops[3]));
  for_vectors(n - i, [&](Index j, auto lanes) TFGRADS_INLINE {
    top = max(top, filled(load(x + i + j, lanes), lanes, lowest));
  });
  return largest(top);
}

// Sums term(i, lanes) along a row. Blocks of floats are added in double, so long rows do not drift.
template <class Term>
TFGRADS_INLINE inline double row_sum(Index n, Term term) {
  constexpr Index kBlock = 32 * kLanes;
  double total = 0;
  for (Index start = 0; start < n; start += kBlock) {
    const Index end = std::min(n, start + kBlock);
    Floats even{}, odd{};
    Index i = start;
    for (; i + 2 * kLanes <= end; i += 2 * kLanes) {
      even += term(i, Full{});
      odd += term(i + kLanes, Full{});
    }
    for_vectors(end - i, [&](Index j, auto lanes) TFGRADS_INLINE {
      even += filled(term(i + j, lanes), lanes, Floats{});
    });
    total += sum(even + odd);
  }
  return total;
}

}  // namespace tfgrads
