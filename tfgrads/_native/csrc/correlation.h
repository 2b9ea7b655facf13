// The geometry that convolutions share: which input pixels each output pixel reads.
#pragma once

#include "activation.h"
#include "buffers.h"

namespace tfgrads {

// Along one axis, step i writes position first + i * spacing from the positions i * stride + reach.
struct Sweep {
  Index steps, first, spacing, stride;
  std::vector<Index> reaches;  // In increasing order. They may lie in the padding.
  std::vector<Index> taps;     // The filter's position for each reach.

  Index lowest() const { return reaches.empty() ? 0 : reaches.front(); }

  bool is_inside(Index step, Index reach, Index size) const {
    return step * stride + reach >= 0 && step * stride + reach < size;
  }

  // The share of its reads that fall inside an axis of this size, and not in the padding.
  double share_inside(Index size) const {
    Index count = 0;
    for (Index step = 0; step < steps; ++step) {
      for (Index reach : reaches) count += is_inside(step, reach, size);
    }
    return reaches.empty() ? 1 : double(count) / (steps * reaches.size());
  }

  // Runs of steps, each with only the taps that lie inside an axis of this size at all its steps.
  std::vector<Sweep> without_padding(Index size) const {
    std::vector<Sweep> runs;
    for (Index step = 0; step < steps; ++step) {
      Sweep run{1, first + step * spacing, spacing, stride, {}, {}};
      for (std::size_t t = 0; t < taps.size(); ++t) {
        if (!is_inside(step, reaches[t], size)) continue;
        run.reaches.push_back(step * stride + reaches[t]);
        run.taps.push_back(taps[t]);
      }
      if (!runs.empty() && runs.back().taps == run.taps) {
        ++runs.back().steps;
      } else {
        runs.push_back(run);
      }
    }
    return runs;
  }

  // How many positions so many steps read.
  Index extent(Index count) const {
    return reaches.empty() ? 0 : (count - 1) * stride + reaches.back() - reaches.front() + 1;
  }
};

// The positions along an axis that a copy holds for runs of up to `most` steps: all from the first
// that is read to the last, or one for each step and tap if a dilation or stride makes those fewer.
struct Selection {
  Selection(const Sweep& sweep, Index most, bool copies)
      : sweep(sweep), by_tap(copies && most * taps() < sweep.extent(most)) {}

  Index taps() const { return sweep.reaches.size(); }
  Index size(Index steps) const { return by_tap ? steps * taps() : sweep.extent(steps); }
  Index step() const { return by_tap ? taps() : sweep.stride; }
  Index offset(Index tap) const { return by_tap ? tap : sweep.reaches[tap] - sweep.lowest(); }

  // Where a place in the copy comes from, relative to the run's first step.
  Index source(Index place) const {
    return by_tap ? place / taps() * sweep.stride + sweep.reaches[place % taps()]
                  : place + sweep.lowest();
  }

  const Sweep& sweep;
  bool by_tap;
};

// One axis of a convolution.
struct Geometry {
  Geometry(const Call& call, const std::string& axis)
      : input(call.size(axis + "_input")),
        output(call.size(axis + "_output")),
        filter(call.size(axis + "_filter")),
        stride(call.size(axis + "_stride")),
        dilation(call.size(axis + "_dilation")),
        padding(call.size(axis + "_pad")) {}

  Sweep forward() const {
    Sweep sweep{output, 0, 1, stride, {}, {}};
    for (Index tap = 0; tap < filter; ++tap) {
      sweep.reaches.push_back(tap * dilation - padding);
      sweep.taps.push_back(tap);
    }
    return sweep;
  }

  // The input's gradient at every stride-th position from `phase` is itself a plain correlation,
  // with a subset of the taps. So no zeros are inserted or multiplied.
  Sweep backward(Index phase) const {
    Sweep sweep{ceil_div(input - phase, stride), phase, stride, 1, {}, {}};
    for (Index tap = filter - 1; tap >= 0; --tap) {
      const Index distance = phase + padding - tap * dilation;
      if (distance % stride != 0) continue;
      sweep.reaches.push_back(distance / stride);
      sweep.taps.push_back(tap);
    }
    return sweep;
  }

  Index input, output, filter, stride, dilation, padding;
};

struct Images {
  Index batch, height, width, channels;

  Index elements() const { return batch * height * width * channels; }
};

// Reads `source` and writes, or for a filter gradient also reads, `target`. Its lines are the row
// steps of all images, one after another.
struct Correlation {
  Images source, target;
  Sweep rows, columns;
  Index filter_width;

  Index lines() const { return source.batch * rows.steps; }

  // The filter's row-major position for each tap that is used.
  std::vector<Index> taps() const {
    std::vector<Index> taps;
    for (Index row : rows.taps) {
      for (Index column : columns.taps) taps.push_back(row * filter_width + column);
    }
    return taps;
  }
};

struct Convolution {
  explicit Convolution(const Call& call)
      : rows(call, "rows"),
        columns(call, "columns"),
        input{call.size("batch"), rows.input, columns.input, call.size("reads")},
        output{call.size("batch"), rows.output, columns.output, call.size("writes")} {}

  Index taps() const { return rows.filter * columns.filter; }

  Correlation forward() const {
    return {input, output, rows.forward(), columns.forward(), columns.filter};
  }

  std::vector<Correlation> backward() const {
    std::vector<Correlation> phases;
    for (Index row = 0; row < std::min(rows.stride, rows.input); ++row) {
      for (Index column = 0; column < std::min(columns.stride, columns.input); ++column) {
        phases.push_back(
            {output, input, rows.backward(row), columns.backward(column), columns.filter});
      }
    }
    return phases;
  }

  Geometry rows, columns;
  Images input, output;
};

// The part of the source that some lines read. If that includes padding, it is copied with zeros
// round it, so that every tap of every pixel is a plain offset.
class Band {
 public:
  // An activation is applied to the copy, and so forces one. So does a gap after each pixel, which
  // keeps pixels from competing for the same cache sets.
  Band(const Correlation& c, const float* source, Index begin, Index end,
       const Activation* activation, Index gap = 0)
      : activation_(activation) {
    const Sweep &rows = c.rows, &columns = c.columns;
    const Images& in = c.source;
    const Index span = columns.extent(columns.steps);
    const bool copies = activation || gap || rows.lowest() < 0 ||
                        rows.lowest() + rows.extent(rows.steps) > in.height ||
                        columns.lowest() < 0 || columns.lowest() + span > in.width;
    const Selection down(rows, std::min(end - begin, rows.steps), copies);
    const Selection across(columns, columns.steps, copies);
    const Index pixel = in.channels + gap;
    const Index row = (copies ? across.size(columns.steps) : in.width) * pixel;
    for (Index r = 0; r < down.taps(); ++r) {
      for (Index q = 0; q < across.taps(); ++q)
        taps.push_back(down.offset(r) * row + across.offset(q) * pixel);
    }
    const auto run_at = [&](Index line) {
      return std::min(end - line, rows.steps - line % rows.steps);
    };
    Index copied_rows = 0;
    for (Index line = begin; line < end; line += run_at(line))
      copied_rows += down.size(run_at(line));
    if (copies) scratch_ = Scratch(copied_rows * row);
    const Index row_step = down.step() * row, pixel_step = across.step() * pixel;
    data = copies ? scratch_.data() : source;
    sources.resize((end - begin) * columns.steps);
    targets.resize(sources.size());

    for (Index line = begin, copied = 0, p = 0; line < end;) {
      const Index image = line / rows.steps, first = line % rows.steps;
      const Index count = run_at(line), top = first * rows.stride;
      const Index corner =
          copies ? copied
                 : (image * in.height + top + rows.lowest()) * row + columns.lowest() * pixel;
      for (Index place = 0; copies && place < down.size(count); ++place, copied += row) {
        const Index r = top + down.source(place);
        const bool inside = r >= 0 && r < in.height;
        const float* from =
            inside ? source + (image * in.height + r) * in.width * in.channels : nullptr;
        float* to = scratch_.data() + copied;
        if (!across.by_tap) copy_row(in, from, columns.lowest(), span, pixel, to);
        for (Index j = 0; across.by_tap && j < across.size(columns.steps); ++j)
          copy_row(in, from, across.source(j), 1, pixel, to + j * pixel);
      }
      for (Index i = 0; i < count; ++i) {
        const Index target_row = image * c.target.height + rows.first + (first + i) * rows.spacing;
        for (Index j = 0; j < columns.steps; ++j, ++p) {
          sources[p] = corner + i * row_step + j * pixel_step;
          targets[p] = (target_row * c.target.width + columns.first + j * columns.spacing) *
                       c.target.channels;
        }
      }
      line += count;
    }
  }

  // Pixel p reads data[sources[p] + taps[t] + channel], and belongs at targets[p].
  const float* data;
  std::vector<Index> taps, sources, targets;

 private:
  void copy_row(const Images& in, const float* from, Index left, Index span, Index pixel,
                float* to) const {
    const Index begin = std::clamp<Index>(-left, 0, span);
    const Index end = from ? std::clamp(in.width - left, begin, span) : begin;
    std::fill(to, to + begin * pixel, 0.f);
    if (activation_ && begin < end) {
      activation_->apply(from + (left + begin) * in.channels, end - begin, to + begin * pixel,
                         pixel);
    }
    const Index run = pixel == in.channels ? end - begin : 1;
    for (Index j = begin; !activation_ && j < end; j += run) {
      std::memcpy(to + j * pixel, from + (left + j) * in.channels,
                  run * in.channels * sizeof(float));
    }
    std::fill(to + end * pixel, to + span * pixel, 0.f);
  }

  const Activation* activation_;
  Scratch scratch_{0};
};

// Adds up `parts` arrays that lie one after another, in a fixed order.
template <class T>
void add_parts(const Threads& threads, const T* partial, Index parts, Index size, float* total) {
  threads.split(size, parts, [=](Index begin, Index end) {
    std::vector<double> sums(end - begin);
    for (Index part = 0; part < parts; ++part) {
      for (Index i = begin; i < end; ++i) sums[i - begin] += partial[part * size + i];
    }
    std::copy(sums.begin(), sums.end(), total + begin);
  });
}

}  // namespace tfgrads
