// The k largest entries of each row.
#include "simd.h"

namespace tfgrads {
namespace {

// Integers in the floats' order, with 0 above -0 and any NaN on top.
Ints order_keys(Floats v) {
  const Ints bits = Ints(v);
  return v == v ? bits ^ Ints(Words(bits >> 31) >> 1) : INT32_MAX + Ints{};
}

// x -> values, indices. Candidates above a threshold gather in a buffer, and each time that fills,
// the best k set a higher threshold. So even a sorted row takes linear time.
template <class T>
void top_k(const Call& call) {
  const Index rows = call.size("rows"), n = call.size("columns"), k = call.size("k");
  if (k < 1 || k > n || n > INT32_MAX) throw std::invalid_argument("k or the row is out of range");
  const T* input = call.input<T>(0, rows * n);
  T* values = call.output<T>(0, rows * k);
  auto* indices = call.output<std::int32_t>(1, rows * k);

  call.threads.split(rows, n, [=](Index begin, Index end) {
    constexpr Index kKey = Index(1) << 32;  // A candidate is key * kKey + (INT32_MAX - index).
    const Index capacity = 2 * k;
    std::vector<Index> buffer(capacity + kLanes);
    Index* const best = buffer.data();
    for (Index row = begin; row < end; ++row) {
      const T* x = input + row * n;
      // With k stretches of the row, the least of their maxima is a good first threshold.
      std::int32_t threshold = INT32_MIN;
      if (const Index stretch = n / k / kLanes * kLanes; stretch >= 2 * kLanes) {
        threshold = INT32_MAX;
        for (Index start = 0; start < k * stretch; start += stretch) {
          Floats most = load(x + start);
          for (Index i = kLanes; i < stretch; i += kLanes) most = max(load(x + start + i), most);
          // XLA's threads take subnormals for zero, so a maximum near zero may not be in the row.
          const float top = largest(most), tiny = std::numeric_limits<float>::min();
          const float bound = top > -tiny && top < tiny ? -tiny : top;
          threshold = std::min(threshold, order_keys(splat(bound))[0] - 1);
        }
      }
      Index count = 0;
      const auto keep_best = [&] {
        std::nth_element(best, best + k - 1, best + count, std::greater<>());
        count = k;
        threshold = std::int32_t(best[k - 1] >> 32);
      };
      for_vectors(n, [&](Index i, auto lanes) TFGRADS_INLINE {
        prefetch(x, i + n);
        const Ints keys = order_keys(load(x + i, lanes));
        unsigned above = true_lanes(keys > threshold) & ((1u << lanes.count) - 1);
        if (__builtin_expect(!above, true)) return;
        for (; above; above &= above - 1) {
          const int lane = __builtin_ctz(above);
          best[count++] = keys[lane] * kKey + (INT32_MAX - (i + lane));
        }
        if (count >= capacity) keep_best();
      });
      if (count < k) throw std::logic_error("the threshold was too high");
      keep_best();
      std::sort(best, best + k, std::greater<>());
      for (Index j = 0; j < k; ++j) {
        const Index index = INT32_MAX - (best[j] & (kKey - 1));
        indices[row * k + j] = std::int32_t(index);
        values[row * k + j] = x[index];
      }
    }
  });
}

TFGRADS_KERNEL(top_k);

}  // namespace
}  // namespace tfgrads
