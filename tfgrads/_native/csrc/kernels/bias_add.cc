// The gradient of a bias.
#include "channels.h"

namespace tfgrads {
namespace {

// With channels last, this reads memory in order: two rows at a time, into one row of sums. With
// one addition per load, there is no work to hide the stalls of walking in strips.
template <class T>
void sum_rows(const Threads& threads, const T* x, Index elements, Index channels, float* sums) {
  constexpr Index kStep = 4 * kLanes, kRows = 16, kAhead = 2048;
  const Index width = std::lcm(channels, kStep), block = kRows * width;
  const Index blocks = ceil_div(elements, block);
  const Index part_blocks =
      ceil_div(blocks, std::clamp<Index>(elements / (2 * kTaskElements), 1, 8));
  const Index parts = ceil_div(blocks, part_blocks);
  std::vector<double> partial(parts * width);
  threads.run(parts, [&, x](Index part) {
    std::vector<double> totals(width);
    std::vector<float> short_sums(width);
    float* const row = short_sums.data();
    const Index end = std::min(elements, (part + 1) * part_blocks * block);
    Index at = part * part_blocks * block;
    for (; at + block <= end; at += block) {
      for (Index r = 0; r < kRows; r += 2) {
        const T* first = x + at + r * width;
        for (Index j = 0; j < width; j += kStep) {
          unrolled<4>([&](int k) {
            const Index i = j + k * kLanes;
            if (kLanes < 16 && k * kLanes % 16 == 0)
              prefetch(first + 2 * i, kAhead), prefetch(first + 2 * i, kAhead + 16);
            const Floats pair = load(first + i) + load(first + width + i);
            store(row + i, r ? load(row + i) + pair : pair);
          });
        }
      }
      for (Index j = 0; j < width; j += kLanes) Wide(load(row + j)).add_to(&totals[j]);
    }
    for (; at < end; at += width) {
      for_vectors(std::min(width, end - at),
                  [&](Index j, auto lanes) { Wide(load(x + at + j, lanes)).add_to(&totals[j]); });
    }
    std::copy(totals.begin(), totals.end(), &partial[part * width]);
  });
  std::vector<double> totals(channels);
  for (Index i = 0; i < parts * width; i += channels) {
    for (Index c = 0; c < channels; ++c) totals[c] += partial[i + c];
  }
  std::copy(totals.begin(), totals.end(), sums);
}

template <class T>
void channel_sum(const Call& call) {
  const Channels channels(call);
  const T* x = call.input<T>(0, channels.elements());
  float* sums = call.output<float>(0, channels.count());
  if (call.size("after") == 1 && std::lcm<Index>(channels.count(), 4 * kLanes) <= 1024) {
    return sum_rows(call.threads, x, channels.elements(), channels.count(), sums);
  }
  channels.run<1>(
      [=](Strip strip, auto lanes) TFGRADS_INLINE {
        Floats total{};
        along(strip, [&](Index i) { total += load(x + i, lanes); }, x);
        return std::array{Wide(total)};
      },
      [=](Index channel, std::array<double, 1> totals) { sums[channel] = float(totals[0]); },
      nullptr);
}

TFGRADS_KERNEL(channel_sum);

}  // namespace
}  // namespace tfgrads
