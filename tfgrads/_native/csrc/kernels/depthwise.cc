// Depthwise convolution with one output per channel, and both its gradients.
#include "correlation.h"

namespace tfgrads {
namespace {

// How many lines give a band that stays in the second-level cache.
Index band_lines(const Correlation& c) {
  return std::clamp<Index>(kTaskElements / (c.rows.stride * c.source.width * c.source.channels), 2,
                           256);
}

// With wide gaps between the taps, a padded copy would cost more than the sums. Then the image is
// cut into rectangles that read no padding.
std::vector<Correlation> pieces_of(const std::vector<Correlation>& phases) {
  const auto is_sparse = [](const Sweep& s) { return s.extent(1) > 3 * Index(s.taps.size()); };
  std::vector<Correlation> pieces;
  for (const Correlation& c : phases) {
    if (!is_sparse(c.rows) && !is_sparse(c.columns)) {
      pieces.push_back(c);
      continue;
    }
    const std::vector<Sweep> across = c.columns.without_padding(c.source.width);
    for (const Sweep& rows : c.rows.without_padding(c.source.height)) {
      for (const Sweep& columns : across)
        pieces.push_back({c.source, c.target, rows, columns, c.filter_width});
    }
  }
  return pieces;
}

// Several pixels at once share each load of the weights, and hide the additions' latency.
template <int kPixels>
TFGRADS_INLINE inline void correlate_pixels(const Band& band, Index first, const float* filter,
                                            const std::vector<Index>& taps, Index channels,
                                            float* target) {
  const float* pixels[kPixels];
  unrolled<kPixels>([&](int p) { pixels[p] = band.data + band.sources[first + p]; });
  const Index *targets = &band.targets[first], *offsets = band.taps.data(), *tap = taps.data();
  const Index count = taps.size();
  for_vectors(channels, [&](Index c, auto lanes) TFGRADS_INLINE {
    Floats sums[kPixels] = {};
    for (Index t = 0; t < count; ++t) {
      const Floats weight = load(filter + tap[t] * channels + c, lanes);
      const Index offset = offsets[t] + c;
      unrolled<kPixels>([&](int p) { sums[p] += weight * load(pixels[p] + offset, lanes); });
    }
    unrolled<kPixels>([&](int p) { store(target + targets[p] + c, sums[p], lanes); });
  });
}

// The phases of a strided gradient interleave, so one task writes all of them for its lines.
void correlate(const Threads& threads, const std::vector<Correlation>& phases, const float* source,
               const float* filter, float* target, const Activation* activation = nullptr) {
  const Index all = phases[0].lines(), lines = band_lines(phases[0]);
  const std::vector<Correlation> pieces = pieces_of(phases);
  threads.run(ceil_div(all, lines), [&](Index task) {
    for (const Correlation& c : pieces) {
      const Index begin = task * lines * c.lines() / all,
                  end = std::min(all, (task + 1) * lines) * c.lines() / all;
      if (begin == end) continue;
      const Band band(c, source, begin, end, activation);
      const std::vector<Index> taps = c.taps();
      const Index pixels = band.sources.size(), channels = c.source.channels;
      Index p = 0;
      for (; p + 6 <= pixels; p += 6) correlate_pixels<6>(band, p, filter, taps, channels, target);
      for (; p < pixels; ++p) correlate_pixels<1>(band, p, filter, taps, channels, target);
    }
  });
}

// x, filter, and perhaps an Activation of x -> y.
void depthwise(const Call& call) {
  const Convolution conv(call);
  const auto activation = Activation::of(call, conv.input.channels);
  correlate(call.threads, {conv.forward()}, call.input<float>(0, conv.input.elements()),
            call.input<float>(1, conv.taps() * conv.input.channels),
            call.output<float>(0, conv.output.elements()), activation.get());
}

// filter, grad -> the gradient of x.
void depthwise_input_gradient(const Call& call) {
  const Convolution conv(call);
  correlate(call.threads, conv.backward(), call.input<float>(1, conv.output.elements()),
            call.input<float>(0, conv.taps() * conv.input.channels),
            call.output<float>(0, conv.input.elements()));
}

// Adds some pixels' terms for kTaps taps, from `tap` on, to totals[places[tap]][channel].
template <int kTaps>
TFGRADS_INLINE inline void sum_taps(const Band& band, Index begin, Index end, Index tap,
                                    const float* grad, Index channels, double* totals,
                                    const Index* places, Index stride) {
  Index offsets[kTaps];
  unrolled<kTaps>([&](int t) { offsets[t] = band.taps[tap + t]; });
  const Index *sources = band.sources.data(), first = band.targets[begin];
  for_vectors(channels, [&](Index c, auto lanes) TFGRADS_INLINE {
    Floats sums[kTaps] = {};
    for (Index p = 0; p < end - begin; ++p) {
      prefetch(grad, first + (end - begin) * (channels + c) + p * kLanes);  // The next pixels.
      const Floats g = load(grad + first + p * channels + c, lanes);
      const float* x = band.data + sources[begin + p] + c;
      unrolled<kTaps>([&](int t) { sums[t] += g * load(x + offsets[t], lanes); });
    }
    unrolled<kTaps>([&](int t) { Wide(sums[t]).add_to(totals + places[tap + t] * stride + c); });
  });
}

// x, grad, and perhaps an Activation of x -> the gradient of the filter.
void depthwise_filter_gradient(const Call& call) {
  constexpr Index kPixels = 32;  // Summed in float before they join the totals.
  const Convolution conv(call);
  const Correlation c = conv.forward();
  const Index channels = c.source.channels, taps = conv.taps(),
              stride = ceil_div(channels, kLanes) * kLanes;
  const float* x = call.input<float>(0, conv.input.elements());
  const float* grad = call.input<float>(1, conv.output.elements());
  float* filter_grad = call.output<float>(0, taps * channels);
  const auto activation = Activation::of(call, channels);

  const Index lines = band_lines(c), part_lines = lines * ceil_div(ceil_div(c.lines(), lines), 16);
  const Index parts = ceil_div(c.lines(), part_lines);
  std::vector<double> partial(parts * taps * stride);
  const std::vector<Correlation> pieces = pieces_of({c});
  call.threads.run(parts, [&](Index part) {
    double* totals = &partial[part * taps * stride];
    for (const Correlation& piece : pieces) {
      const auto start_of = [&](Index part) {
        return std::min(c.lines(), part * part_lines) * piece.lines() / c.lines();
      };
      const std::vector<Index> places = piece.taps();
      const Index count = places.size(), last = start_of(part + 1);
      for (Index line = start_of(part); line < last; line += lines) {
        const Band band(piece, x, line, std::min(last, line + lines), activation.get());
        // The gradients of a run of pixels must lie side by side.
        const Index pixels = band.sources.size(),
                    run = pieces.size() > 1 ? piece.columns.steps : pixels;
        for (Index p = 0, end; p < pixels; p = end) {
          end = std::min((p / run + 1) * run, p + kPixels);
          const Index* to = places.data();
          Index t = 0;
          for (; t + 9 <= count; t += 9)
            sum_taps<9>(band, p, end, t, grad, channels, totals, to, stride);
          for (; t + 3 <= count; t += 3)
            sum_taps<3>(band, p, end, t, grad, channels, totals, to, stride);
          for (; t < count; ++t) sum_taps<1>(band, p, end, t, grad, channels, totals, to, stride);
        }
      }
    }
  });
  std::vector<float> padded(taps * stride);
  add_parts(call.threads, partial.data(), parts, taps * stride, padded.data());
  for (Index t = 0; t < taps; ++t)
    std::copy_n(&padded[t * stride], channels, filter_grad + t * channels);
}

TFGRADS_FLOAT_KERNEL(depthwise);
TFGRADS_FLOAT_KERNEL(depthwise_input_gradient);
TFGRADS_FLOAT_KERNEL(depthwise_filter_gradient);

}  // namespace
}  // namespace tfgrads
