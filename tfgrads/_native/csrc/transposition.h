// Turns rows into columns, in registers.
#pragma once

#include "simd.h"

namespace tfgrads {

// Picks from the lanes of a and then b, by positions that are known when compiling.
TFGRADS_INLINE inline Floats shuffled(Floats a, Floats b, Ints from) {
#ifdef __clang__
  Floats v{};
  unrolled<kLanes>(
      [&](int i) TFGRADS_INLINE { v[i] = from[i] < kLanes ? a[from[i]] : b[from[i] - kLanes]; });
  return v;
#else
  return __builtin_shuffle(a, b, from);
#endif
}

// A vector whose lanes come four at a time from where(0), where(1) and so on.
template <class Where>
TFGRADS_INLINE inline Floats load_fours(Where where) {
#ifdef __AVX2__
  if constexpr (std::is_same_v<decltype(where(0)), const float*>) {
#ifdef __AVX512F__
    Floats v = _mm512_broadcast_f32x4(_mm_loadu_ps(where(0)));
    unrolled<3>([&](int q) TFGRADS_INLINE {
      v = _mm512_mask_broadcast_f32x4(v, __mmask16(0xF0 << 4 * q), _mm_loadu_ps(where(q + 1)));
    });
    return v;
#else
    return _mm256_loadu2_m128(where(1), where(0));
#endif
  }
#endif
  std::decay_t<decltype(*where(0))> lanes[kLanes];
  unrolled<kLanes / 4>(
      [&](int q) TFGRADS_INLINE { std::memcpy(lanes + 4 * q, where(q), 4 * sizeof *lanes); });
  return load(lanes);
}

// Transposes each square of four lanes from the four vectors, and calls use(i, the new vector i).
template <class Use>
TFGRADS_INLINE inline void transpose_squares(const Floats (&v)[4], Use use) {
  // Within each four lanes, takes `run` entries from a and from b in turn.
  const auto weave = [](Floats a, Floats b, int run, int half) TFGRADS_INLINE {
    Ints from{};
    unrolled<kLanes>([&](int i) TFGRADS_INLINE {
      from[i] = i / run % 2 * kLanes + i / 4 * 4 + 2 * half + (run == 1 ? i % 4 / 2 : i % 2);
    });
    return shuffled(a, b, from);
  };
  unrolled<2>([&](int half) TFGRADS_INLINE {
    const Floats upper = weave(v[0], v[1], 1, half), lower = weave(v[2], v[3], 1, half);
    unrolled<2>([&](int k) TFGRADS_INLINE { use(2 * half + k, weave(upper, lower, 2, k)); });
  });
}

// Reads four columns of a vector's worth of rows, and calls use(column, its vector) for each.
template <class T, class Use>
TFGRADS_INLINE inline void transpose_four(const T* (&rows)[kLanes], Index first, Use use) {
  Floats v[4];
  unrolled<4>([&](int r) TFGRADS_INLINE {
    v[r] = load_fours([&](int q) TFGRADS_INLINE { return rows[4 * q + r] + first; });
  });
  transpose_squares(v, [&](int i, Floats column) { use(first + i, column); });
}

// The converse: writes four columns, whose vectors lie one after another, to a vector's worth of
// rows.
template <class T>
TFGRADS_INLINE inline void store_four(const float* columns, T* to, Index stride) {
  Floats v[4];
  unrolled<4>([&](int i) TFGRADS_INLINE { v[i] = load(columns + i * kLanes); });
  transpose_squares(v, [&](int r, Floats fours) TFGRADS_INLINE {
    T lanes[kLanes];
    store(lanes, fours);
    unrolled<kLanes / 4>([&](int q) TFGRADS_INLINE {
      std::memcpy(to + (4 * q + r) * stride, lanes + 4 * q, 4 * sizeof(T));
    });
  });
}

}  // namespace tfgrads
