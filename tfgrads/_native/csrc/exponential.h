// The exponential and the logarithm that a softmax needs.
#pragma once

#include "simd.h"

namespace tfgrads {

constexpr double kLn2 = 0.6931471805599453;

// Computes exp(x - top) up to a constant factor, for x <= top, to about one unit in the last place.
//
// Rounding x - top would cost up to 32 units. So a small `top` is never subtracted: it comes off
// the result's binary exponent instead. A large one is, and then the difference is exact.
class RowExponential {
 public:
  TFGRADS_INLINE explicit RowExponential(Floats top) : top_(top) {
    shift_ = max(top, -top) < 256 ? Floats{} : top;
    shifts_ = true_lanes(shift_ != 0);
    const Floats exponent = ((top - shift_) * kLog2E + kMagic) - kMagic;
    lowest_ = (exponent - 127) * float(kLn2);
    magic_ = (kMagic + 127) - exponent;
  }

  // The results are too large by this factor, which is near 1.
  TFGRADS_INLINE Floats at_top() const { return (*this)(top_); }

  // Multiplies all later results by `factor`, at no extra cost.
  TFGRADS_INLINE void rescale(Floats factor) {
    unrolled<6>([&](int i) { terms_[i] *= factor; });
  }

  // Works on N vectors in step, since one alone is a chain of operations that wait for each other.
  template <int N>
  TFGRADS_INLINE void apply(Floats (&x)[N]) const {
    Floats power[N], p[N];
    if (__builtin_expect(shifts_, false)) unrolled<N>([&](int k) { x[k] -= shift_; });
    // The lower limit lands on an exponent field of zero, which reads as 0. It keeps a NaN.
    unrolled<N>([&](int k) { x[k] = max(lowest_, x[k]); });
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
  static constexpr float kLn2High = 355.f / 512;

  Floats top_, shift_, lowest_, magic_;
  bool shifts_;
  // A minimax fit to exp on [-ln 2 / 2, ln 2 / 2], with relative error 9.2e-8.
  Floats terms_[6] = {splat(1),
                      splat(0.999999705f),
                      splat(0.499991461f),
                      splat(0.166676401f),
                      splat(0.0418983908f),
                      splat(0.0082902295f)};
};

// log(1 + u) for u >= 0, which keeps the digits of a tiny u.
inline Floats log_one_plus(Floats u) {
  const Words bits = Words(1 + u);
  const Words exponent = (bits - Words(splat(0.70710678f))) >> 23;
  const Floats f = exponent == 0 ? u : Floats(bits - (exponent << 23)) - 1;  // Within 0.42 of 0.
  const Floats s = f / (2 + f), z = s * s;
  const Floats series = z * (2.f / 3 + z * (2.f / 5 + z * (2.f / 7 + z * (2.f / 9))));
  const Floats log =
      (f - s * (f - series)) + __builtin_convertvector(Ints(exponent), Floats) * float(kLn2);
  return u == u ? log : u;
}

}  // namespace tfgrads
