// Convolution and both its gradients, as matrix products that read the images in place.
#include "correlation.h"
#include "transposition.h"

namespace tfgrads {
namespace {

// A tile of sums fills the registers: kTileRows rows of a panel two vectors wide.
constexpr int kTileRows = kLanes == 16 ? 8 : 6;
constexpr Index kPanel = 2 * kLanes;
// So many terms are summed at a time. That keeps their operands in cache, and the sums accurate.
constexpr Index kDepth = 256;

// c[c_rows[m] + n] = sum over k of a[a_rows[m] + a_columns[k]] * b[n / kPanel][k][n % kPanel].
struct Product {
  const float* a;
  const Index *a_rows, *a_columns;
  const float* b;
  Index panel_stride;
  float* c;
  const Index* c_rows;
  Index rows, depth, columns;
  bool accumulates;
};

template <int kVectors>
__attribute__((noinline)) void multiply_tile(const Product& p, Index row, Index column) {
  const float* a[kTileRows];
  float* c[kTileRows];
  unrolled<kTileRows>([&](int m) {
    const Index at = std::min(row + m, p.rows - 1);
    a[m] = p.a + p.a_rows[at];
    c[m] = p.c + p.c_rows[at] + column;
    prefetch(c[m], kPanel - 1);
  });
  const float* b = p.b + column / kPanel * p.panel_stride;
  Floats sums[kTileRows][kVectors] = {};
#pragma GCC unroll 4
  for (const Index *k = p.a_columns, *end = k + p.depth; k < end; ++k, b += kPanel) {
    Floats weights[kVectors];
    unrolled<kVectors>([&](int v) { weights[v] = load(b + v * kLanes); });
    unrolled<kTileRows>([&](int m) {
      const Floats x = splat(a[m][*k]);
      unrolled<kVectors>([&](int v) { sums[m][v] += x * weights[v]; });
    });
  }
  const Index rows = p.rows - row, columns = p.columns - column;
  const bool accumulates = p.accumulates;
  const auto write = [&](int v, auto lanes) TFGRADS_INLINE {
    unrolled<kTileRows>([&](int m) TFGRADS_INLINE {
      float* to = c[m] + v * kLanes;
      if (m < rows) store(to, accumulates ? sums[m][v] + load(to, lanes) : sums[m][v], lanes);
    });
  };
  if constexpr (kVectors == 2) write(0, Full{});
  if (columns >= kVectors * kLanes) return write(kVectors - 1, Full{});
  write(kVectors - 1, Part{int(columns % kLanes)});
}

void multiply(const Product& p) {
  for (Index row = 0; row < p.rows; row += kTileRows) {
    for (Index column = 0; column < p.columns; column += kPanel) {
      (p.columns - column > kLanes ? multiply_tile<2> : multiply_tile<1>)(p, row, column);
    }
  }
}

// Copies up to a panel's width of floats, and fills the rest with zeros.
void pack_row(const float* from, Index stride, Index count, float* to) {
  if (stride == 1 && count >= kPanel) return void(std::memcpy(to, from, kPanel * sizeof(float)));
  for (Index n = 0; n < kPanel; ++n) to[n] = n < count ? from[n * stride] : 0;
}

// For each tap and channel, where it lies relative to a pixel.
std::vector<Index> patch_offsets(const Band& band, Index channels) {
  std::vector<Index> offsets(band.taps.size() * channels);
  for (std::size_t t = 0; t < band.taps.size(); ++t) {
    for (Index c = 0; c < channels; ++c) offsets[t * channels + c] = band.taps[t] + c;
  }
  return offsets;
}

// On a small map much of the work would be on padding. Then each tap is a product of its own, over
// the pixels for which it lies in the image.
bool skips_padding(const Correlation& c) {
  const double share =
      c.rows.share_inside(c.source.height) * c.columns.share_inside(c.source.width);
  return c.source.channels >= 128 && share < 0.88;
}

// Calls body(begin, end, sources, targets) for runs of a patch's offsets, with the pixels of the
// band that need them.
template <class Body>
void for_runs(const Correlation& c, const Band& band, Index first_line, bool skips, Body body) {
  const Index reads = c.source.channels, width = c.columns.steps;
  if (!skips) return body(0, Index(band.taps.size()) * reads, band.sources, band.targets);
  Index begin = 0;
  std::vector<Index> sources, targets;
  for (Index down : c.rows.reaches) {
    for (Index across : c.columns.reaches) {
      sources.clear(), targets.clear();
      for (Index p = 0; p < Index(band.sources.size()); ++p) {
        if (c.rows.is_inside((first_line + p / width) % c.rows.steps, down, c.source.height) &&
            c.columns.is_inside(p % width, across, c.source.width)) {
          sources.push_back(band.sources[p]), targets.push_back(band.targets[p]);
        }
      }
      body(begin, begin + reads, sources, targets);
      begin += reads;
    }
  }
}

// Splits `total` into equal pieces of about `wanted` at most, and returns their size.
Index even_piece(Index total, Index wanted) {
  return total ? ceil_div(total, ceil_div(total, std::max<Index>(wanted, 1))) : 1;
}

// `transposed` reads each tap of the filter as [target channel, source channel].
void correlate(const Threads& threads, const Correlation& c, const float* source,
               const float* filter, bool transposed, float* target) {
  const std::vector<Index> taps = c.taps();
  const Index reads = c.source.channels, writes = c.target.channels;
  const Index depth = Index(taps.size()) * reads, panels = ceil_div(writes, kPanel);
  const Scratch packed(panels * depth * kPanel);
  threads.split(panels, depth * kPanel, [&](Index begin, Index end) {
    for (Index t = 0; t < Index(taps.size()); ++t) {
      const float* tap = filter + taps[t] * reads * writes;
      for (Index n = begin * kPanel; n < end * kPanel; n += kPanel) {
        float* to = packed.data() + n * depth + t * reads * kPanel;
        Index k = 0;
        for (; transposed && n + kPanel <= writes && k + 4 <= reads; k += 4) {
          unrolled<2>([&](int half) {
            const float* rows[kLanes];
            unrolled<kLanes>([&](int r) { rows[r] = tap + (n + half * kLanes + r) * reads; });
            transpose_four(rows, k,
                           [&](Index j, Floats v) { store(to + j * kPanel + half * kLanes, v); });
          });
        }
        for (; k < reads; ++k) {
          prefetch(tap, (k + 8) * writes + n);
          pack_row(transposed ? tap + n * reads + k : tap + k * writes + n, transposed ? reads : 1,
                   writes - n, to + k * kPanel);
        }
      }
    }
  });

  // Enough pixels to repay fetching the weights and waking a thread, and no more.
  const Index pixels = std::clamp<Index>((1 << 21) / (depth * writes + 1), 224, 2048);
  const Index lines = even_piece(c.lines(), pixels / c.columns.steps),
              bands = ceil_div(c.lines(), lines);
  const bool is_short_of_tasks =
      bands < 4 && depth * writes * c.lines() * c.columns.steps > 1 << 22;
  const Index width = kPanel * even_piece(panels, (is_short_of_tasks ? 64 : 256) / kPanel);
  const bool skips = skips_padding(c);
  threads.run(bands * ceil_div(writes, width), [&](Index task) {
    const Index line = task % bands * lines, n = task / bands * width;
    const Band band(c, source, line, std::min(c.lines(), line + lines));
    const std::vector<Index> offsets = patch_offsets(band, reads);
    const Index columns = std::min(width, writes - n);
    if (skips) {
      for (Index pixel : band.targets) std::fill_n(target + n + pixel, columns, 0.f);
    }
    for_runs(c, band, line, skips, [&](Index begin, Index end, auto& sources, auto& targets) {
      const Index step = even_piece(end - begin, kDepth);
      for (Index k = begin; k < std::max<Index>(end, 1); k += step) {
        multiply({band.data, sources.data(), offsets.data() + k,
                  packed.data() + n * depth + k * kPanel, depth * kPanel, target + n,
                  targets.data(), Index(sources.size()), std::min(step, end - k), columns,
                  skips || k > 0});
      }
    });
  });
}

Index filter_elements(const Convolution& conv) {
  return conv.taps() * conv.input.channels * conv.output.channels;
}

// x, filter -> y.
void convolution(const Call& call) {
  const Convolution conv(call);
  correlate(call.threads, conv.forward(), call.input<float>(0, conv.input.elements()),
            call.input<float>(1, filter_elements(conv)), false,
            call.output<float>(0, conv.output.elements()));
}

// filter, grad -> the gradient of x.
void convolution_input_gradient(const Call& call) {
  const Convolution conv(call);
  for (const Correlation& phase : conv.backward()) {
    correlate(call.threads, phase, call.input<float>(1, conv.output.elements()),
              call.input<float>(0, filter_elements(conv)), true,
              call.output<float>(0, conv.input.elements()));
  }
}

// x, grad -> the gradient of the filter. Here the pixels are what is summed over.
void convolution_filter_gradient(const Call& call) {
  const Convolution conv(call);
  const Correlation c = conv.forward();
  const float* x = call.input<float>(0, conv.input.elements());
  const float* grad = call.input<float>(1, conv.output.elements());
  const Index size = filter_elements(conv), reads = c.source.channels, writes = c.target.channels;
  float* filter_grad = call.output<float>(0, size);

  // A large filter is shared out by output channel; a small one by pixels, each part with a copy.
  const Index width = kPanel * even_piece(ceil_div(writes, kPanel), 128 / kPanel);
  const Index lines = even_piece(c.lines(), kDepth / c.columns.steps),
              bands = ceil_div(c.lines(), lines);
  const Index work = size * c.lines() * c.columns.steps;
  const Index part_bands =
      ceil_div(bands, std::clamp<Index>(std::min((1 << 20) / size, work >> 21), 1, 32));
  const Index parts = ceil_div(bands, part_bands);
  const Scratch partial(parts > 1 ? parts * size : 0);
  std::vector<Index> filter_rows(conv.taps() * reads);
  for (std::size_t m = 0; m < filter_rows.size(); ++m) filter_rows[m] = m * writes;

  const bool skips = skips_padding(c);
  call.threads.run(parts * ceil_div(writes, width), [&](Index task) {
    const Index part = task % parts, n = task / parts * width,
                columns = std::min(width, writes - n);
    float* sums = (parts > 1 ? partial.data() + part * size : filter_grad) + n;
    const Scratch packed(kDepth * width);
    for (Index b = part * part_bands; b < std::min(bands, (part + 1) * part_bands); ++b) {
      const Band band(c, x, b * lines, std::min(c.lines(), (b + 1) * lines), reads % 64 ? 0 : 16);
      const std::vector<Index> offsets = patch_offsets(band, reads);
      for_runs(c, band, b * lines, skips,
               [&](Index begin, Index end, auto& sources, auto& targets) {
                 const Index pixels = sources.size(), step = even_piece(pixels, kDepth);
                 for (Index first = 0; first < std::max<Index>(pixels, 1); first += step) {
                   const Index depth = std::min(step, pixels - first);
                   for (Index k = 0; k < depth; ++k) {
                     for (Index j = 0; j < columns; j += kPanel) {
                       pack_row(grad + targets[first + k] + n + j, 1, columns - j,
                                packed.data() + j * depth + k * kPanel);
                     }
                   }
                   multiply({band.data, offsets.data() + begin, sources.data() + first,
                             packed.data(), depth * kPanel, sums, filter_rows.data() + begin,
                             end - begin, depth, columns, b > part * part_bands || first > 0});
                 }
               });
    }
  });
  if (parts > 1) add_parts(call.threads, partial.data(), parts, size, filter_grad);
}

TFGRADS_FLOAT_KERNEL(convolution);
TFGRADS_FLOAT_KERNEL(convolution_input_gradient);
TFGRADS_FLOAT_KERNEL(convolution_filter_gradient);

}  // namespace
}  // namespace tfgrads
