// The exponentials of a softmax row.
#pragma once

#include <cmath>

#include "simd.h"

namespace tfgrads {

// Computes exp(x - top) up to a constant factor, for x <= top, to about one unit in the last place.
//
// Rounding x - top would cost up to 32 units. So a small `top` is never subtracted: it comes off
// the result's binary exponent instead. A large one is, and then the difference is exact.
class RowExponential {
 public:
  TFGRADS_INLINE explicit RowExponential(Floats top) {
    shift_ = max(top, -top) < 256 ? Floats{} : top;
    const Floats exponent = ((top - shift_) * kLog2E + kMagic) - kMagic;
    lowest_ = (exponent - 127) / kLog2E;
    magic_ = (kMagic + 127) - exponent;
    at_top_ = (*this)(top);
  }

  // The results are too large by this factor, which is near 1.
  Floats at_top() const { return at_top_; }

  // From now on gives factor * exp(x - top), at no extra cost.
  TFGRADS_INLINE void rescale(float factor) {
    const Floats ratio = factor / at_top_;
    unrolled<6>([&](int i) { terms_[i] *= ratio; });
  }

  // Works on N vectors in step, since one alone is a chain of operations that wait for each other.
  template <int N>
  TFGRADS_INLINE void apply(Floats (&x)[N]) const {
    Floats power[N], p[N];
    // The lower limit lands on an exponent field of zero, which reads as 0. It keeps a NaN.
    unrolled<N>([&](int k) { x[k] = max(lowest_, x[k] - shift_); });
    unrolled<N>([&](int k) { power[k] = x[k] * kLog2E + magic_; });
    unrolled<N>([&](int k) { p[k] = power[k] - magic_; });
    unrolled<N>([&](int k) { power[k] = Floats(Words(power[k]) << 23); });
#ifdef __FMA__  // The product is exact, and a float holds ln 2 to 2e-9.
    unrolled<N>([&](int k) { x[k] -= p[k] * float(kLn2); });
#else
    unrolled<N>([&](int k) { x[k] = (x[k] - p[k] * kLn2High) - p[k] * float(kLn2 - kLn2High); });
#endif
    unrolled<N>([&](int k) { p[k] = x[k] * terms_[5] + terms_[4]; });
    unrolled<4>([&](int i) { unrolled<N>([&](int k) { p[k] = p[k] * x[k] + terms_[3 - i]; }); });
    unrolled<N>([&](int k) { x[k] = p[k] * power[k]; });
  }

  TFGRADS_INLINE Floats operator()(Floats x) const {
    Floats one[] = {x};
    apply(one);
    return one[0];
  }

  // Calls use(i, lanes, the exponentials there) along part of a row.
  template <class T, class Use>
  TFGRADS_INLINE void along(const T* x, Index begin, Index end, Use use) const {
    for (; begin + 4 * kLanes <= end; begin += 4 * kLanes) {
      Floats terms[4];
      unrolled<4>([&](int k) { terms[k] = load(x + begin + k * kLanes); });
      apply(terms);
      unrolled<4>([&](int k) { use(begin + k * kLanes, Full{}, terms[k]); });
    }
    for_vectors(end - begin, [&](Index i, auto lanes) TFGRADS_INLINE {
      use(begin + i, lanes, filled((*this)(load(x + begin + i, lanes)), lanes, Floats{}));
    });
  }

  // Sums them, in blocks that are added in double so that long rows do not drift. Meanwhile it
  // prefetches the row that starts `next` elements on.
  template <class T>
  TFGRADS_INLINE Wide sum(const T* x, Index begin, Index end, Index next) const {
    Wide total;
    for (; begin < end; begin += kBlock) {
      Floats block{};
      along(x, begin, std::min(end, begin + kBlock),
            [&](Index i, auto, Floats terms) TFGRADS_INLINE {
              prefetch(x, i + next);
              block += terms;
            });
      total = total + Wide(block);
    }
    return total;
  }

 private:
  static constexpr Index kBlock = 16 * kLanes;
  static constexpr float kMagic = 3 << 22;  // Adding it rounds to an integer, in the low bits.
  static constexpr float kLog2E = 1.44269504f;
  static constexpr double kLn2 = 0.6931471805599453;
  static constexpr float kLn2High = 355.f / 512;

  Floats shift_, lowest_, magic_, at_top_;
  // A minimax fit to exp on [-ln 2 / 2, ln 2 / 2], with relative error 9.2e-8.
  Floats terms_[6] = {splat(1),
                      splat(0.999999705f),
                      splat(0.499991461f),
                      splat(0.166676401f),
                      splat(0.0418983908f),
                      splat(0.0082902295f)};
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

}  // namespace tfgrads
