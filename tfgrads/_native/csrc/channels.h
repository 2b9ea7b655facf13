// Walks an array of shape [before, channels, after]: first to sum per channel, then to update it.
#pragma once

#include <array>
#include <numeric>

#include "simd.h"

namespace tfgrads {

// A run of vectors whose lanes all belong to the same channels. Per-channel values are kept in
// tables, laid out so that the vector at `slot` matches those lanes.
struct Strip {
  Index offset, stride, vectors, slot;
  Index ahead;  // Where to prefetch. Strips cut across memory, which defeats the hardware's guess.
};

class Channels {
 public:
  // Short enough for float sums along a strip to lose next to nothing.
  static constexpr Index kStripVectors = 8;
  static constexpr Index kPrefetchDistance = 1024;

  explicit Channels(const Call& call)
      : threads_(call.threads),
        before_(call.size("before")),
        channels_(call.size("channels")),
        after_(call.size("after")) {
    // A few channels that do not fill whole vectors repeat within a longer row that does.
    const Index period = channels_ * after_;
    width_ = period < 16 * kLanes ? std::lcm<Index>(period, kLanes) : period;
  }

  Index count() const { return channels_; }
  Index elements() const { return before_ * channels_ * after_; }
  Index per_channel() const { return before_ * after_; }
  Index first_element(Index channel) const { return channel * after_; }

  std::vector<float> table() const { return std::vector<float>(slots()); }

  // The table of an input that has a float for each channel.
  std::vector<float> table_of(const Call& call, int input) const {
    const float* values = call.input<float>(input, channels_);
    std::vector<float> filled = table();
    for (Index c = 0; c < channels_; ++c) set(filled, c, values[c]);
    return filled;
  }

  void set(std::vector<float>& table, Index channel, float value) const {
    for_slots(channel, [&](Index slot) { table[slot] = value; });
  }

  // Calls sum(strip, lanes), which returns N Wides; then finish(channel, N totals) for each
  // channel; then update(strip, lanes), unless that is nullptr.
  template <std::size_t N, class Sum, class Finish, class Update>
  void run(Sum sum, Finish finish, Update update) const {
    constexpr bool kUpdates = !std::is_null_pointer_v<Update>;
    const Index slots = this->slots(), rows = ceil_div(elements(), width_);
    // Each chunk has totals of its own, so their number must not depend on the threads.
    const Index wanted = std::clamp<Index>(std::min(elements() / kTaskElements, rows / 32), 1, 32);
    const Index chunk_rows =
        ceil_div(even_task(rows, ceil_div(rows, wanted)), kStripVectors) * kStripVectors;
    const Index chunks = by_plane() ? 1 : ceil_div(rows, chunk_rows);
    std::vector<double> partial(chunks * N * slots);

    const auto summing = [&](Index chunk) {
      return [&, totals = &partial[chunk * N * slots]](Strip strip, auto lanes) TFGRADS_INLINE {
        const std::array<Wide, N> sums = sum(strip, lanes);
        unrolled<N>([&](int k) { sums[k].add_to(totals + k * slots + strip.slot); });
      };
    };
    const auto finishing = [&](Index channel) {
      std::array<double, N> totals{};
      for_slots(channel, [&](Index slot) {
        for (std::size_t k = 0; k < N; ++k) totals[k] += partial[k * slots + slot];
      });
      finish(channel, totals);
    };

    if (by_plane()) {  // A channel is still in the cache when its update starts.
      return threads_.split(channels_, per_channel(), [&](Index begin, Index end) {
        walk_planes(begin, end, summing(0));
        for (Index channel = begin; channel < end; ++channel) finishing(channel);
        if constexpr (kUpdates) walk_planes(begin, end, update);
      });
    }
    threads_.run(
        chunks, [&](Index i) { walk_rows<kStripVectors>(i * chunk_rows, chunk_rows, summing(i)); });
    for (Index chunk = 1; chunk < chunks; ++chunk) {
      for (Index i = 0; i < Index(N) * slots; ++i) partial[i] += partial[chunk * N * slots + i];
    }
    for (Index channel = 0; channel < channels_; ++channel) finishing(channel);
    if constexpr (kUpdates) {
      threads_.run(
          chunks, [&](Index i) { walk_rows<1>(i * chunk_rows, chunk_rows, update); },
          Order::kBackwards);
    }
  }

  // Only updates.
  template <class Update>
  void walk(Update update) const {
    if (by_plane()) {
      return threads_.split(channels_, per_channel(),
                            [&](Index begin, Index end) { walk_planes(begin, end, update); });
    }
    threads_.split(ceil_div(elements(), width_), width_,
                   [&](Index begin, Index end) { walk_rows<1>(begin, end - begin, update); });
  }

 private:
  bool by_plane() const { return after_ >= 2 * kLanes; }
  Index slots() const { return kLanes * (by_plane() ? channels_ : ceil_div(width_, kLanes)); }

  template <class Body>
  void for_slots(Index channel, Body body) const {
    if (by_plane()) return unrolled<kLanes>([&](int lane) { body(channel * kLanes + lane); });
    for (Index start = channel * after_; start < width_; start += channels_ * after_) {
      for (Index slot = start; slot < start + after_; ++slot) body(slot);
    }
  }

  // Walks tiles of `kHeight` rows, each from left to right.
  template <Index kHeight, class Body>
  void walk_rows(Index first_row, Index rows, Body body) const {
    const Index width = width_, whole_rows = elements() / width;
    const Index end = std::min(first_row + rows, whole_rows);
    const Index lead = std::max(kHeight * width, kPrefetchDistance);
    const auto tile = [&](Index row, Index height, Index columns) TFGRADS_INLINE {
      for_vectors(columns, [&](Index column, auto lanes) TFGRADS_INLINE {
        const Index start = row * width;
        body(Strip{start + column, width, height, column, start + lead + column * height}, lanes);
      });
    };
    Index row = first_row;
    for (; row + kHeight <= end; row += kHeight) tile(row, kHeight, width);
    for (; row < first_row + rows && row * width < elements(); ++row) {
      tile(row, 1, std::min(width, elements() - row * width));
    }
  }

  template <class Body>
  void walk_planes(Index begin, Index end, Body body) const {
    const Index after = after_, whole = after / kLanes;
    for (Index example = 0; example < before_; ++example) {
      for (Index channel = begin; channel < end; ++channel) {
        const Index plane = (example * channels_ + channel) * after, slot = channel * kLanes;
        const auto strip = [&](Index first, Index vectors) {
          const Index offset = plane + first * kLanes;
          return Strip{offset, kLanes, vectors, slot, offset + kPrefetchDistance};
        };
        Index i = 0;
        for (; i + kStripVectors <= whole; i += kStripVectors)
          body(strip(i, kStripVectors), Full{});
        if (i < whole) body(strip(i, whole - i), Full{});
        if (const int rest = after % kLanes) body(strip(whole, 1), Part{rest});
      }
    }
  }

  Threads threads_;
  Index before_, channels_, after_, width_;
};

// Calls body(offset) for each vector of the strip, and prefetches from the arrays that it reads.
template <class Body, class... T>
TFGRADS_INLINE inline void along(Strip strip, Body body, const T*... arrays) {
#pragma GCC unroll 8
  for (Index k = 0; k < strip.vectors; ++k) {
    if (strip.vectors > 1 && k * kLanes % 16 == 0)
      (prefetch(arrays, strip.ahead + k * kLanes), ...);
    body(strip.offset + k * strip.stride);
  }
}

}  // namespace tfgrads
