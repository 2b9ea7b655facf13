// Turns rows into columns, in registers.
#pragma once

#include "simd.h"

namespace tfgrads {

// Picks from the lanes of a and then b, by positions that are known when compiling.
TFGRADS_INLINE inline Floats shuffled(Floats a, Floats b, Ints from) {
#ifdef __clang__
  Floats v{};
  unrolled<kLanes>([&](int i) { v[i] = from[i] < kLanes ? a[from[i]] : b[from[i] - kLanes]; });
  return v;
#else
  return __builtin_shuffle(a, b, from);
#endif
}

// A vector whose lanes come four at a time from where(0), where(1) and so on.
template <class Where>
TFGRADS_INLINE inline Floats load_fours(Where where) {
#if defined(__AVX2__) && !defined(__AVX512F__)
  if constexpr (std::is_same_v<decltype(where(0)), const float*>) {
    return _mm256_loadu2_m128(where(1), where(0));
  }
#endif
  std::decay_t<decltype(*where(0))> lanes[kLanes];
  unrolled<kLanes / 4>([&](int q) { std::memcpy(lanes + 4 * q, where(q), 4 * sizeof *lanes); });
  return load(lanes);
}

// Reads four columns of a vector's worth of rows, and calls use(column, its vector) for each.
template <class T, class Use>
TFGRADS_INLINE inline void transpose_four(const T* (&rows)[kLanes], Index first, Use use) {
  // Within each four lanes, takes `run` entries from a and from b in turn.
  const auto weave = [](Floats a, Floats b, int run, int half) TFGRADS_INLINE {
    Ints from{};
    unrolled<kLanes>([&](int i) {
      from[i] = i / run % 2 * kLanes + i / 4 * 4 + 2 * half + (run == 1 ? i % 4 / 2 : i % 2);
    });
    return shuffled(a, b, from);
  };
  Floats v[4];
  unrolled<4>([&](int r) { v[r] = load_fours([&](int q) { return rows[4 * q + r] + first; }); });
  unrolled<2>([&](int half) {
    const Floats upper = weave(v[0], v[1], 1, half), lower = weave(v[2], v[3], 1, half);
    unrolled<2>([&](int k) { use(first + 2 * half + k, weave(upper, lower, 2, k)); });
  });
}

}  // namespace tfgrads
