// Vectors of the widest size that this library was compiled for, on GCC's and Clang's vector types.
// Intrinsics appear only where the compilers' own code is poor.
#pragma once

#include <cstring>
#include <limits>
#include <type_traits>

#include "call.h"

#ifdef __AVX2__
#pragma GCC diagnostic push
#ifndef __clang__  // GCC 12 warns inside its own AVX-512 header.
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#pragma GCC diagnostic ignored "-Wuninitialized"
#endif
#include <immintrin.h>
#pragma GCC diagnostic pop
#endif

#define TFGRADS_INLINE __attribute__((always_inline))

namespace tfgrads {

#if defined(__AVX512F__)
constexpr int kLanes = 16;
#elif defined(__AVX2__)
constexpr int kLanes = 8;
#else
constexpr int kLanes = 4;
#endif

constexpr float kInfinity = std::numeric_limits<float>::infinity();
constexpr float kNaN = std::numeric_limits<float>::quiet_NaN();

using Floats = float __attribute__((vector_size(4 * kLanes)));
using Ints = std::int32_t __attribute__((vector_size(4 * kLanes)));
using Words = std::uint32_t __attribute__((vector_size(4 * kLanes)));
using Shorts = std::uint16_t __attribute__((vector_size(2 * kLanes)));
using Doubles = double __attribute__((vector_size(4 * kLanes)));  // Half as many lanes.

// How many lanes of a vector lie inside an array. Code that takes `auto lanes` compiles for both.
struct Full {
  static constexpr int count = kLanes;
};
struct Part {
  int count;
};

// Calls body(i, lanes) for i = 0, kLanes, ... below n.
template <class Body>
TFGRADS_INLINE inline void for_vectors(Index n, Body body) {
  Index i = 0;
  for (; i + kLanes <= n; i += kLanes) body(i, Full{});
  if (i < n) body(i, Part{int(n - i)});
}

// Calls body(0) to body(N - 1), unrolled so that arrays of vectors stay in registers.
template <int N, class Body>
TFGRADS_INLINE inline void unrolled(Body body) {
#pragma GCC unroll 32
  for (int i = 0; i < N; ++i) body(i);
}

// The position may lie past the array, so this avoids pointer arithmetic.
template <class T>
TFGRADS_INLINE inline void prefetch(const T* array, Index position) {
  __builtin_prefetch(reinterpret_cast<const void*>(std::uintptr_t(array) + position * sizeof(T)));
}

inline Floats splat(float x) { return x - Floats{}; }
inline Floats max(Floats a, Floats b) { return a > b ? a : b; }

inline Ints lane_numbers() {
  Ints lanes{};
  unrolled<kLanes>([&](int i) { lanes[i] = i; });
  return lanes;
}

template <class Vector, class T>
Vector load_as(const T* p) {
  Vector v;
  std::memcpy(&v, p, sizeof v);
  return v;
}

template <class Vector, class T>
void store_as(T* p, Vector v) {
  std::memcpy(static_cast<void*>(p), &v, sizeof v);
}

inline Floats load(const float* p, Full = {}) { return load_as<Floats>(p); }
inline Ints load(const std::int32_t* p, Full = {}) { return load_as<Ints>(p); }
inline void store(float* p, Floats v, Full = {}) { store_as(p, v); }
inline void store(std::int32_t* p, Ints v, Full = {}) { store_as(p, v); }

inline Floats load(const BFloat16* p, Full = {}) {
#if defined(__AVX512F__)
  return Floats(Words(_mm512_cvtepu16_epi32(load_as<__m256i>(p))) << 16);
#elif defined(__AVX2__)
  return Floats(Words(_mm256_cvtepu16_epi32(load_as<__m128i>(p))) << 16);
#else
  return Floats(__builtin_convertvector(load_as<Shorts>(p), Words) << 16);
#endif
}

inline void store(BFloat16* p, Floats v, Full = {}) {
  const Words bits = Words(v), nearest_even = bits + 0x7FFF + ((bits >> 16) & 1);
  const Words rounded = (v == v ? nearest_even : Words(splat(kNaN))) >> 16;
#if defined(__AVX2__) && !defined(__AVX512F__)
  const __m256i words = __m256i(rounded);
  store_as(p, _mm_packus_epi32(_mm256_castsi256_si128(words), _mm256_extracti128_si256(words, 1)));
#else
  store_as(p, __builtin_convertvector(rounded, Shorts));
#endif
}

inline Ints load(const std::uint8_t* p, Full = {}) {
#if defined(__AVX512F__)
  return Ints(_mm512_cvtepu8_epi32(load_as<__m128i>(p)));
#elif defined(__AVX2__)
  return Ints(_mm256_cvtepu8_epi32(_mm_cvtsi64_si128(load_as<long long>(p))));
#else
  return Ints{p[0], p[1], p[2], p[3]};
#endif
}

inline void store(std::uint8_t* p, Ints v, Full = {}) {
#if defined(__AVX512F__)
  store_as(p, _mm512_cvtepi32_epi8(__m512i(v)));
#elif defined(__AVX2__)
  const __m256i words = __m256i(v);
  const __m128i shorts =
      _mm_packus_epi32(_mm256_castsi256_si128(words), _mm256_extracti128_si256(words, 1));
  store_as(p, _mm_cvtsi128_si64(_mm_packus_epi16(shorts, shorts)));
#else
  unrolled<kLanes>([&](int i) { p[i] = std::uint8_t(v[i]); });
#endif
}

// A partial load reads nothing past the array, and gives zeros there.
template <class T>
auto load(const T* p, Part lanes) {
  T padded[kLanes] = {};
  std::memcpy(padded, p, lanes.count * sizeof(T));
  return load(padded);
}

template <class T, class Vector>
void store(T* p, Vector v, Part lanes) {
  T padded[kLanes];
  store(padded, v);
  std::memcpy(p, padded, lanes.count * sizeof(T));
}

#if defined(__AVX512F__)
inline __mmask16 mask(Part lanes) { return __mmask16((1u << lanes.count) - 1); }
inline Floats load(const float* p, Part lanes) { return _mm512_maskz_loadu_ps(mask(lanes), p); }
inline void store(float* p, Floats v, Part lanes) { _mm512_mask_storeu_ps(p, mask(lanes), v); }
#elif defined(__AVX2__)
inline Floats load(const float* p, Part lanes) {
  return _mm256_maskload_ps(p, __m256i(lane_numbers() < lanes.count));
}
inline void store(float* p, Floats v, Part lanes) {
  // Two or three plain stores are several times faster than AMD's masked store.
  __m128 rest = _mm256_castps256_ps128(v);
  if (lanes.count & 4) _mm_storeu_ps(p, rest), rest = _mm256_extractf128_ps(v, 1), p += 4;
  if (lanes.count & 2) std::memcpy(p, &rest, 8), rest = _mm_movehl_ps(rest, rest), p += 2;
  if (lanes.count & 1) *p = rest[0];
}
#endif

// v, with `fill` in the lanes past the array.
inline Floats filled(Floats v, Full, Floats) { return v; }
inline Floats filled(Floats v, Part lanes, Floats fill) {
  return lane_numbers() < lanes.count ? v : fill;
}

inline float to_float(float x) { return x; }
inline float to_float(BFloat16 x) {
  const std::uint32_t bits = std::uint32_t(x.bits) << 16;
  return load_as<float>(&bits);
}

template <class T>
T from_float(float x) {
  T lanes[kLanes];
  store(lanes, splat(x));
  return lanes[0];
}

// Folds the lanes in a fixed tree.
template <class Combine>
TFGRADS_INLINE inline float reduce(Floats v, Combine combine) {
  using Four = float __attribute__((vector_size(16)));
  Four parts[kLanes / 4];
  std::memcpy(parts, &v, sizeof v);
  for (int half = kLanes / 8; half > 0; half /= 2) {
    for (int i = 0; i < half; ++i) parts[i] = combine(parts[i], parts[i + half]);
  }
  const Four four = parts[0];
  return combine(combine(four[0], four[2]), combine(four[1], four[3]));
}

inline float sum(Floats v) {
  return reduce(v, [](auto a, auto b) { return a + b; });
}

inline float largest(Floats v) {
  return reduce(v, [](auto a, auto b) { return a > b ? a : b; });
}

// One bit for each lane of a comparison.
inline unsigned true_lanes(Ints mask) {
#if defined(__AVX512F__)
  return _mm512_movepi32_mask(__m512i(mask));
#elif defined(__AVX2__)
  return _mm256_movemask_ps(__m256(mask));
#else
  return (mask[0] & 1) | (mask[1] & 2) | (mask[2] & 4) | (mask[3] & 8);
#endif
}

inline Floats square_root(Floats v) {
  unrolled<kLanes>([&](int i) { v[i] = __builtin_sqrtf(v[i]); });  // Compilers make this one op.
  return v;
}

// A whole vector of floats, in double precision.
struct Wide {
  Doubles low{}, high{};

  Wide() = default;
  Wide(Doubles low, Doubles high) : low(low), high(high) {}
  explicit Wide(Floats v) {
#if defined(__AVX512F__)
    low = _mm512_cvtps_pd(_mm512_castps512_ps256(v));
    high = _mm512_cvtps_pd(_mm512_extractf32x8_ps(v, 1));
#elif defined(__AVX2__)
    low = _mm256_cvtps_pd(_mm256_castps256_ps128(v));
    high = _mm256_cvtps_pd(_mm256_extractf128_ps(v, 1));
#else
    low = Doubles{v[0], v[1]};
    high = Doubles{v[2], v[3]};
#endif
  }

  Wide operator+(Wide other) const { return {low + other.low, high + other.high}; }
  Wide operator-(Wide other) const { return {low - other.low, high - other.high}; }
  Wide operator*(Wide other) const { return {low * other.low, high * other.high}; }

  Floats narrowed() const {
#if defined(__AVX512F__)
    return _mm512_insertf32x8(_mm512_castps256_ps512(_mm512_cvtpd_ps(low)), _mm512_cvtpd_ps(high),
                              1);
#elif defined(__AVX2__)
    return _mm256_set_m128(_mm256_cvtpd_ps(high), _mm256_cvtpd_ps(low));
#else
    return Floats{float(low[0]), float(low[1]), float(high[0]), float(high[1])};
#endif
  }

  void add_to(double* p) const {
    store_as(p, load_as<Doubles>(p) + low);
    store_as(p + kLanes / 2, load_as<Doubles>(p + kLanes / 2) + high);
  }
};

}  // namespace tfgrads
