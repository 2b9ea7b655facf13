// Convolution and both its gradients, as matrix products that read the images in place.
#include "winograd.h"

namespace tfgrads {
namespace {

// So many terms are summed at a time. That keeps their operands in cache, and the sums accurate.
constexpr Index kDepth = 256, kPixels = 128;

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

void correlate(const Threads& threads, const Correlation& c, const float* source,
               const Filter& filter, float* target, const Activation* activation = nullptr) {
  if (!activation && winograd::correlate(threads, c, source, filter, target)) return;
  const std::vector<Index> taps = c.taps();
  const Index reads = filter.reads, writes = filter.writes, depth = Index(taps.size()) * reads;
  const Index panel = panel_width(writes), panels = ceil_div(writes, panel);
  const Scratch packed(panels * depth * panel);
  threads.split(panels * taps.size(), reads * panel, [&](Index begin, Index end) {
    for (Index i = begin; i < end; ++i) {
      filter.pack(taps[i % taps.size()], 0, reads, i / taps.size() * panel, panel,
                  packed.data() + i * reads * panel);
    }
  });

  // Enough pixels to repay fetching the weights and waking a thread, and no more.
  const Index pixels = std::clamp<Index>((1 << 21) / (depth * writes + 1), 224, 2048);
  const Index lines = even_task(c.lines(), pixels / c.columns.steps),
              bands = ceil_div(c.lines(), lines);
  const bool is_short_of_tasks =
      bands < 4 && depth * writes * c.lines() * c.columns.steps > 1 << 22;
  const Index width = panel * even_task(panels, (is_short_of_tasks ? 64 : 256) / panel);
  const bool skips = skips_padding(c);
  threads.run(bands * ceil_div(writes, width), [&](Index task) {
    const Index line = task % bands * lines, n = task / bands * width;
    const Band band(c, source, line, std::min(c.lines(), line + lines), activation);
    const std::vector<Index> offsets = patch_offsets(band, reads);
    const Index columns = std::min(width, writes - n);
    if (skips) {
      for (Index pixel : band.targets) std::fill_n(target + n + pixel, columns, 0.f);
    }
    for_runs(c, band, line, skips, [&](Index begin, Index end, auto& sources, auto& targets) {
      const Index step = even_piece(end - begin, kDepth);
      for (Index k = begin; k < std::max<Index>(end, 1); k += step) {
        multiply({band.data, sources.data(), offsets.data() + k,
                  packed.data() + n * depth + k * panel, panel, depth * panel, target + n,
                  targets.data(), Index(sources.size()), std::min(step, end - k), columns,
                  skips || k > 0});
      }
    });
  });
}

Index filter_elements(const Convolution& conv) {
  return conv.taps() * conv.input.channels * conv.output.channels;
}

// x, filter, and perhaps an Activation of x -> y.
void convolution(const Call& call) {
  const Convolution conv(call);
  const auto activation = Activation::of(call, conv.input.channels);
  correlate(call.threads, conv.forward(), call.input<float>(0, conv.input.elements()),
            {call.input<float>(1, filter_elements(conv)), conv.input.channels, conv.output.channels,
             false},
            call.output<float>(0, conv.output.elements()), activation.get());
}

// filter, grad -> the gradient of x.
void convolution_input_gradient(const Call& call) {
  const Convolution conv(call);
  for (const Correlation& phase : conv.backward()) {
    correlate(call.threads, phase, call.input<float>(1, conv.output.elements()),
              {call.input<float>(0, filter_elements(conv)), conv.output.channels,
               conv.input.channels, true},
              call.output<float>(0, conv.input.elements()));
  }
}

// x, grad, and perhaps an Activation of x -> the gradient of the filter, a sum over the pixels.
void convolution_filter_gradient(const Call& call) {
  const Convolution conv(call);
  const Correlation c = conv.forward();
  const float* x = call.input<float>(0, conv.input.elements());
  const float* grad = call.input<float>(1, conv.output.elements());
  const Index size = filter_elements(conv), reads = c.source.channels, writes = c.target.channels;
  float* filter_grad = call.output<float>(0, size);
  const auto activation = Activation::of(call, reads);
  if (!activation && winograd::filter_gradient(call.threads, c, x, grad, filter_grad)) return;

  // A large filter is shared out by output channel; a small one by pixels, each part with a copy.
  const Index panel = panel_width(writes);
  const Index width = panel * even_task(ceil_div(writes, panel), 128 / panel);
  const Index lines = even_task(c.lines(), kPixels / c.columns.steps),
              bands = ceil_div(c.lines(), lines);
  const Index all_pixels = c.lines() * c.columns.steps, slices = ceil_div(writes, width);
  const Index repaid = std::min({(1 << 20) / size, size * all_pixels >> 21,
                                 std::max(all_pixels / 1024, ceil_div(4, slices))});
  const Index part_bands = even_task(bands, ceil_div(bands, std::clamp<Index>(repaid, 1, 32)));
  const Index parts = ceil_div(bands, part_bands);
  const Scratch partial(parts > 1 ? parts * size : 0);
  const std::vector<Index> filter_rows = multiples(conv.taps() * reads, writes);

  const bool skips = skips_padding(c);
  // Packing the gradient is repaid only if its rows are far apart, and each is read many times.
  const bool reads_in_place =
      !skips && writes % kLanes == 0 && (writes <= 64 || size / writes <= 64);
  call.threads.run(parts * slices, [&](Index task) {
    const Index part = task % parts, n = task / parts * width,
                columns = std::min(width, writes - n);
    float* sums = (parts > 1 ? partial.data() + part * size : filter_grad) + n;
    const Scratch packed(kPixels * width);
    for (Index b = part * part_bands; b < std::min(bands, (part + 1) * part_bands); ++b) {
      const Band band(c, x, b * lines, std::min(c.lines(), (b + 1) * lines), activation.get(),
                      reads % 128 ? 0 : 16);
      const std::vector<Index> offsets = patch_offsets(band, reads);
      const auto add = [&](Index begin, Index end, auto& sources, auto& targets) {
        const Index pixels = sources.size(), step = even_piece(pixels, kPixels);
        for (Index first = 0; first < std::max<Index>(pixels, 1); first += step) {
          const Index depth = std::min(step, pixels - first);
          for (Index k = 0; !reads_in_place && k < depth; ++k) {
            for (Index j = 0; j < columns; j += panel) {
              pack_row(grad + targets[first + k] + n + j, columns - j, panel,
                       packed.data() + j * depth + k * panel);
            }
          }
          const float* right = reads_in_place ? grad + targets[first] + n : packed.data();
          const Index panel_stride = reads_in_place ? panel : depth * panel;
          multiply({band.data, offsets.data() + begin, sources.data() + first, right, panel,
                    panel_stride, sums, filter_rows.data() + begin, end - begin, depth, columns,
                    b > part * part_bands || first > 0, reads_in_place ? writes : panel});
        }
      };
      for_runs(c, band, b * lines, skips, add);
    }
  });
  if (parts > 1) add_parts(call.threads, partial.data(), parts, size, filter_grad);
}

// Its outputs are its inputs, so that what reads either of them comes after both.
void wait(const Call&) {}

TFGRADS_FLOAT_KERNEL(wait);
TFGRADS_FLOAT_KERNEL(convolution);
TFGRADS_FLOAT_KERNEL(convolution_input_gradient);
TFGRADS_FLOAT_KERNEL(convolution_filter_gradient);

}  // namespace
}  // namespace tfgrads
