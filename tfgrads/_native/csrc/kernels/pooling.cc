// Max and average pooling over windows whose bounds are data, so fractional or regular.
//
// The last four inputs are the windows' top, bottom, left and right; they may reach into padding. A
// winner is coded as row * stride + column, counted from its window's corner.
#include "simd.h"

namespace tfgrads {
namespace {

struct Range {
  Index begin, end;

  Index size() const { return end - begin; }
};

// The windows along one axis, checked and clipped to the image.
struct Axis {
  Axis(const std::int32_t* starts, const std::int32_t* ends, Index pooled, Index size)
      : starts(starts), ends(ends), pooled(pooled), size(size), windows(pooled), covering(size) {
    for (Index i = 0; i < pooled; ++i) {
      const Range window{std::max<Index>(starts[i], 0), std::min<Index>(ends[i], size)};
      const bool in_order = i == 0 || (starts[i] >= starts[i - 1] && ends[i] >= ends[i - 1]);
      valid = valid && in_order && window.size() > 0;
      if (!valid) return;
      windows[i] = window;
      for (Index p = window.begin; p < window.end; ++p) {
        covering[p] = {covering[p].size() ? covering[p].begin : i, i + 1};
      }
    }
  }

  Index length(Index window) const { return Index(ends[window]) - starts[window]; }

  const std::int32_t *starts, *ends;
  Index pooled, size;
  std::vector<Range> windows;   // The positions under each window.
  std::vector<Range> covering;  // The windows over each position.
  bool valid = true;
};

// How many vectors of channels one step keeps in registers, and the lanes of each.
template <int N, class Lanes>
struct Step {
  static constexpr int vectors = N;
  Lanes lanes;
};

struct Pool {
  explicit Pool(const Call& call)
      : threads(call.threads),
        batch(call.size("batch")),
        channels(call.size("channels")),
        stride(call.size("winner_stride")),
        rows(axis(call, 0, "height")),
        columns(axis(call, 1, "width")) {}

  static Axis axis(const Call& call, int which, const std::string& name) {
    const int first = int(call.inputs.size()) - 4 + 2 * which;
    const Index pooled = call.size("pooled_" + name);
    return {call.input<std::int32_t>(first, pooled), call.input<std::int32_t>(first + 1, pooled),
            pooled, call.size(name)};
  }

  Index elements() const { return batch * rows.size * columns.size * channels; }
  Index pooled_elements() const { return batch * rows.pooled * columns.pooled * channels; }

  std::int32_t code(Index i, Index j, Index row, Index column) const {
    return std::int32_t((row - rows.starts[i]) * stride + (column - columns.starts[j]));
  }

  // Writes every pixel of `output` from a rectangle of the other image. The forward pass reads the
  // windows; the backward pass reads the covering windows, so no two threads write one element.
  //
  // Calls body(step, row, column, target, visit), where visit(f) calls f(source, r, c) for each
  // pixel of the rectangle; `target` and `source` are offsets.
  template <class T, class Body>
  void gather(bool forward, T* output, Body body) const {
    const std::vector<Range>& row_ranges = forward ? rows.windows : rows.covering;
    const std::vector<Range>& column_ranges = forward ? columns.windows : columns.covering;
    const Index height = row_ranges.size(), width = column_ranges.size(), depth = channels;
    if (!rows.valid || !columns.valid) {
      return void(std::fill_n(output, batch * height * width * depth, from_float<T>(kNaN)));
    }
    const Index source_row = (forward ? columns.size : columns.pooled) * depth;
    const Index source_image = (forward ? rows.size : rows.pooled) * source_row;

    threads.split(batch * height, 2 * width * depth, [&](Index begin, Index end) {
      for (Index line = begin; line < end; ++line) {
        const Index row = line % height, image = line / height * source_image;
        const Range over = row_ranges[row];
        // A whole vector may spill into the next pixel, which is written later, but not past this
        // thread's lines or the end of the source.
        const bool source_goes_on = image + over.end * source_row + kLanes <= batch * source_image;
        const Index spill_limit = source_goes_on ? end * width * depth : 0;
        for (Index column = 0; column < width; ++column) {
          const Range across = column_ranges[column];
          const Index pixel = (line * width + column) * depth;
          const auto run = [&](auto step, Index channel) TFGRADS_INLINE {
            body(step, row, column, pixel + channel, [&](auto f) TFGRADS_INLINE {
              for (Index r = over.begin; r < over.end; ++r) {
                Index source = image + r * source_row + across.begin * depth + channel;
                for (Index c = across.begin; c < across.end; ++c, source += depth) f(source, r, c);
              }
            });
          };
          Index channel = 0;
          for (; channel + 4 * kLanes <= depth; channel += 4 * kLanes)
            run(Step<4, Full>{}, channel);
          for (; channel < depth; channel += kLanes) {
            if (channel + kLanes <= depth || pixel + channel + kLanes <= spill_limit) {
              run(Step<1, Full>{}, channel);
            } else {
              run(Step<1, Part>{{int(depth - channel)}}, channel);
            }
          }
        }
      }
    });
  }

  Threads threads;
  Index batch, channels, stride;
  Axis rows, columns;
};

template <class T, class Code>
void find_maxima(const Pool& pool, const T* x, T* y, Code* winners) {
  if (!pool.rows.valid || !pool.columns.valid) std::fill_n(winners, pool.pooled_elements(), 0);
  pool.gather(
      true, y, [=, &pool](auto step, Index i, Index j, Index target, auto visit) TFGRADS_INLINE {
        constexpr int N = decltype(step)::vectors;
        Floats best[N];
        Ints winner[N];
        const int first =
            pool.code(i, j, pool.rows.windows[i].begin, pool.columns.windows[j].begin);
        unrolled<N>([&](int k) { best[k] = splat(-kInfinity), winner[k] = first + Ints{}; });
        visit([&](Index source, Index r, Index c) TFGRADS_INLINE {
          const Ints code = pool.code(i, j, r, c) + Ints{};
          unrolled<N>([&](int k) {
            const Floats v = load(x + source + k * kLanes, step.lanes);
            const Ints keeps = (v <= best[k]) | (best[k] != best[k]);  // The first NaN wins.
            best[k] = keeps ? best[k] : v;
            winner[k] = keeps ? winner[k] : code;
          });
        });
        unrolled<N>([&](int k) {
          store(y + target + k * kLanes, best[k], step.lanes);
          store(winners + target + k * kLanes, winner[k], step.lanes);
        });
      });
}

// XLA's rule. Padding counts as -infinity, and each element wins unless the last winner is at least
// as large. So the first maximum wins, but only among those after the last NaN.
template <class T, class Code>
void find_maxima_as_xla(const Pool& pool, const T* x, T* y, Code* winners) {
  if (!pool.rows.valid || !pool.columns.valid) std::fill_n(winners, pool.pooled_elements(), 0);
  pool.gather(true, y,
              [=, &pool](auto step, Index i, Index j, Index target, auto visit) TFGRADS_INLINE {
                constexpr int N = decltype(step)::vectors;
                Floats best[N];
                Ints winner[N] = {}, has_nan[N] = {};
                unrolled<N>([&](int k) { best[k] = splat(-kInfinity); });
                int next = 0;
                const auto offer = [&](int code, auto value) TFGRADS_INLINE {
                  unrolled<N>([&](int k) {
                    const Floats v = value(k);
                    const Ints keeps = best[k] >= v;
                    best[k] = keeps ? best[k] : v;
                    winner[k] = keeps ? winner[k] : code + Ints{};
                    has_nan[k] |= v != v;
                  });
                  next = code + 1;
                };
                const auto padding = [](int) { return splat(-kInfinity); };
                visit([&](Index source, Index r, Index c) TFGRADS_INLINE {
                  const int code = pool.code(i, j, r, c);
                  if (code != next) offer(next, padding);
                  offer(code, [&](int k) { return load(x + source + k * kLanes, step.lanes); });
                });
                if (next < pool.rows.length(i) * pool.stride) offer(next, padding);
                unrolled<N>([&](int k) {
                  store(y + target + k * kLanes, has_nan[k] ? splat(kNaN) : best[k], step.lanes);
                  store(winners + target + k * kLanes, winner[k], step.lanes);
                });
              });
}

// Sets each pixel of `output` to the sum of the terms of the pixels (i, j) that `gather` visits.
// term(i, j, row, column) gives the function that reads them.
template <class T, class Term>
void sum_terms(const Pool& pool, bool forward, T* output, Term term) {
  pool.gather(
      forward, output,
      [=](auto step, Index row, Index column, Index target, auto visit) TFGRADS_INLINE {
        constexpr int N = decltype(step)::vectors;
        Floats totals[N] = {};
        visit([&](Index source, Index i, Index j) TFGRADS_INLINE {
          const auto at = term(i, j, row, column);
          unrolled<N>([&](int k) { totals[k] += at(source + k * kLanes, step.lanes); });
        });
        unrolled<N>([&](int k) { store(output + target + k * kLanes, totals[k], step.lanes); });
      });
}

template <class T, class Code>
void send_to_winners(const Pool& pool, const T* grad, const Code* winners, T* x_grad) {
  const auto term = [=, &pool](Index i, Index j, Index row, Index column) TFGRADS_INLINE {
    return [=, code = pool.code(i, j, row, column)](Index source, auto lanes) TFGRADS_INLINE {
      return Floats((load(winners + source, lanes) == code) & Ints(load(grad + source, lanes)));
    };
  };
  sum_terms(pool, false, x_grad, term);
}

// x, bounds -> maxima, winners.
template <class T, bool kAsXla = false>
void max_pool(const Call& call) {
  const Pool pool(call);
  const Index pooled = pool.pooled_elements();
  const auto find = [&](auto* winners) {
    const T* x = call.input<T>(0, pool.elements());
    if constexpr (kAsXla) return find_maxima_as_xla(pool, x, call.output<T>(0, pooled), winners);
    find_maxima(pool, x, call.output<T>(0, pooled), winners);
  };
  if (call.outputs.at(1).type == Type::kByte) return find(call.output<std::uint8_t>(1, pooled));
  find(call.output<std::int32_t>(1, pooled));
}

template <class T>
void window_max(const Call& call) {
  max_pool<T, true>(call);
}

// grad, winners, bounds -> the gradient of x.
template <class T>
void max_pool_backward(const Call& call) {
  const Pool pool(call);
  const Index pooled = pool.pooled_elements();
  const T* grad = call.input<T>(0, pooled);
  T* x_grad = call.output<T>(0, pool.elements());
  if (call.inputs.at(1).type == Type::kByte) {
    return send_to_winners(pool, grad, call.input<std::uint8_t>(1, pooled), x_grad);
  }
  send_to_winners(pool, grad, call.input<std::int32_t>(1, pooled), x_grad);
}

float area(const Pool& pool, Index i, Index j) {
  return float(pool.rows.windows[i].size() * pool.columns.windows[j].size());
}

// x, bounds -> averages. The sums are plain ones, which suits small windows only.
template <class T>
void average_pool(const Call& call) {
  const Pool pool(call);
  const T* x = call.input<T>(0, pool.elements());
  T* y = call.output<T>(0, pool.pooled_elements());
  pool.gather(
      true, y, [=, &pool](auto step, Index i, Index j, Index target, auto visit) TFGRADS_INLINE {
        constexpr int N = decltype(step)::vectors;
        const auto average = [&](float scale, Floats(&means)[N]) TFGRADS_INLINE {
          visit([&](Index source, Index, Index) TFGRADS_INLINE {
            unrolled<N>(
                [&](int k) { means[k] += scale * load(x + source + k * kLanes, step.lanes); });
          });
          unrolled<N>([&](int k) { means[k] /= area(pool, i, j) * scale; });
        };
        Floats means[N] = {}, zero_if_finite{};
        average(1, means);
        unrolled<N>([&](int k) { zero_if_finite += means[k] * 0; });
        if (__builtin_expect(true_lanes(zero_if_finite != 0),
                             false)) {  // Perhaps a sum overflowed.
          Floats shrunken[N] = {};
          average(0x1p-32f, shrunken);
          unrolled<N>([&](int k) { means[k] = means[k] * 0 == 0 ? means[k] : shrunken[k]; });
        }
        unrolled<N>([&](int k) { store(y + target + k * kLanes, means[k], step.lanes); });
      });
}

// grad, bounds -> the gradient of x.
template <class T>
void average_pool_backward(const Call& call) {
  const Pool pool(call);
  const T* grad = call.input<T>(0, pool.pooled_elements());
  const auto term = [=, &pool](Index i, Index j, Index, Index) {
    return [=, share = 1 / area(pool, i, j)](Index source, auto lanes) {
      return load(grad + source, lanes) * share;
    };
  };
  sum_terms(pool, false, call.output<T>(0, pool.elements()), term);
}

template <class T>
auto reader_of(const T* x) {
  return [=](Index, Index, Index, Index) {
    return [=](Index source, auto lanes) { return load(x + source, lanes); };
  };
}

// x, bounds -> sums.
template <class T>
void window_sum(const Call& call) {
  const Pool pool(call);
  const T* x = call.input<T>(0, pool.elements());
  sum_terms(pool, true, call.output<T>(0, pool.pooled_elements()), reader_of(x));
}

// grad, bounds -> the gradient of x.
template <class T>
void window_sum_backward(const Call& call) {
  const Pool pool(call);
  const T* grad = call.input<T>(0, pool.pooled_elements());
  sum_terms(pool, false, call.output<T>(0, pool.elements()), reader_of(grad));
}

TFGRADS_KERNEL(window_max);
TFGRADS_KERNEL(window_sum);
TFGRADS_KERNEL(window_sum_backward);
TFGRADS_KERNEL(max_pool);
TFGRADS_KERNEL(max_pool_backward);
TFGRADS_KERNEL(average_pool);
TFGRADS_KERNEL(average_pool_backward);

}  // namespace
}  // namespace tfgrads
