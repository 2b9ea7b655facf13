// Lavin and Gray, "Fast Algorithms for Convolutional Neural Networks" (2016). Along one axis, two
// outputs are y = Aᵀ[(G w) · (Bᵀ x)], and the filter's gradient is Gᵀ[(A dy) · (Bᵀ x)].
//
// The transforms only add and halve, and no output depends on a pixel outside its own window. So
// this is as accurate as the direct sums, which larger tiles are not.
#include "winograd.h"

#include <array>
#include <atomic>

namespace tfgrads::winograd {
namespace {

constexpr int kPlanes = 16;

template <int N>
struct Line {
  Floats at[N];
};

struct OfInput {
  Line<4> operator()(Floats a, Floats b, Floats c, Floats d) const {
    return {a - c, b + c, c - b, b - d};
  }
};
struct OfFilter {
  Line<4> operator()(Floats a, Floats b, Floats c) const {
    const Floats ends = (a + c) * 0.5f;
    return {a, ends + b * 0.5f, ends - b * 0.5f, c};
  }
};
struct OfGradient {
  Line<4> operator()(Floats a, Floats b) const { return {a, a + b, a - b, -b}; }
};
struct ToOutput {
  Line<2> operator()(Floats a, Floats b, Floats c, Floats d) const {
    return {a + (b + c), (b - c) - d};
  }
};
struct ToFilter {
  Line<3> operator()(Floats a, Floats b, Floats c, Floats d) const {
    return {a + (b + c) * 0.5f, (b - c) * 0.5f, d + (b + c) * 0.5f};
  }
};

// Applies a transform along both axes of a square, from read(position) to write(position, vector).
template <int kFrom, int kTo, class Transform, class Read, class Write>
TFGRADS_INLINE inline void both_ways(Transform transform, Read read, Write write) {
  const auto apply = [&](auto at) TFGRADS_INLINE {
    if constexpr (kFrom == 2) return transform(at(0), at(1));
    if constexpr (kFrom == 3) return transform(at(0), at(1), at(2));
    if constexpr (kFrom == 4) return transform(at(0), at(1), at(2), at(3));
  };
  Line<kTo> rows[kFrom];
  unrolled<kFrom>([&](int i) TFGRADS_INLINE {
    rows[i] = apply([&](int j) TFGRADS_INLINE { return read(i * kFrom + j); });
  });
  unrolled<kTo>([&](int j) TFGRADS_INLINE {
    const Line<kTo> column = apply([&](int i) TFGRADS_INLINE { return rows[i].at[j]; });
    unrolled<kTo>([&](int i) TFGRADS_INLINE { write(i * kTo + j, column.at[i]); });
  });
}

Index whole_vectors(Index n) { return ceil_div(n, kLanes) * kLanes; }

// Sixteen matrices. An odd number of cache lines apart, they do not compete for the same sets.
struct Planes {
  explicit Planes(Index size) : stride((ceil_div(size, 16) | 1) * 16), memory(kPlanes * stride) {}

  float* operator[](Index plane) const { return memory.data() + plane * stride; }

  Index stride;
  Scratch memory;
};

// The 2x2 tiles of the target, numbered through all the images.
class Tiles {
 public:
  explicit Tiles(const Correlation& c)
      : c_(c),
        down_(ceil_div(c.rows.steps, 2)),
        across_(ceil_div(c.columns.steps, 2)),
        zeros_(std::max(c.source.channels, c.target.channels)) {}

  Index count() const { return c_.source.batch * down_ * across_; }

  // Transforms `width` channels from `first` of a tile's 4x4 pixels, to a row of each plane.
  void read_source(Index tile, const float* source, Index first, Index width, const Planes& to,
                   Index row) const {
    const auto pixels =
        square<4>(tile, c_.source, source, zeros_.data(), c_.rows.lowest(), c_.columns.lowest());
    read<4>(OfInput(), pixels, c_.source.channels, first, width, to, row);
  }

  void read_gradient(Index tile, const float* grad, Index first, Index width, const Planes& to,
                     Index row) const {
    const auto pixels = square<2>(tile, c_.target, grad, zeros_.data(), 0, 0);
    read<2>(OfGradient(), pixels, c_.target.channels, first, width, to, row);
  }

  // The converse, where `spare` takes the pixels past the edge. Returns 0 if all were finite.
  Floats write_target(Index tile, float* target, float* spare, Index first, Index width,
                      const Planes& from, Index row) const {
    const auto pixels = square<2>(tile, c_.target, target, spare, 0, 0);
    const float* sums = from[0] + row;
    const Index stride = from.stride, ahead = 4 * c_.target.channels + first;
    Floats zero{};
    for_vectors(width, [&](Index n, auto lanes) TFGRADS_INLINE {
      both_ways<4, 2>(
          ToOutput(), [&](int i) { return load(sums + i * stride + n); },
          [&](int i, Floats y) {
            zero += y * 0;
            prefetch(pixels[i], ahead + n);
            store(pixels[i] + first + n, y, lanes);
          });
    });
    return zero;
  }

 private:
  template <int N, class T>
  TFGRADS_INLINE std::array<T*, N * N> square(Index tile, const Images& of, T* data, T* outside,
                                              Index top, Index left) const {
    const Index line = tile / across_, image = line / down_;
    top += 2 * (line - image * down_), left += 2 * (tile - line * across_);
    std::array<T*, N * N> pixels;
    unrolled<N * N>([&](int i) {
      const Index r = top + i / N, q = left + i % N;
      const bool inside = r >= 0 && r < of.height && q >= 0 && q < of.width;
      pixels[i] = inside ? data + ((image * of.height + r) * of.width + q) * of.channels : outside;
    });
    return pixels;
  }

  template <int N, class Transform>
  TFGRADS_INLINE static void read(Transform transform,
                                  const std::array<const float*, N * N>& pixels, Index channels,
                                  Index first, Index width, const Planes& to, Index row) {
    float* const out = to[0] + row;
    const Index stride = to.stride;
    for_vectors(width, [&](Index n, auto lanes) TFGRADS_INLINE {
      unrolled<4>([&](int i) {  // The pixels that are new to a later tile.
        prefetch(pixels[(N - 1 - i / 2) * N + N - 1 - i % 2], 4 * channels + first + n);
      });
      both_ways<N, 4>(
          transform, [&](int i) { return load(pixels[i] + first + n, lanes); },
          [&](int i, Floats v) { store(out + i * stride + n, v); });
    });
  }

  const Correlation& c_;
  Index down_, across_;
  std::vector<float> zeros_;
};

bool suits(const Correlation& c) {
  const auto is_plain = [](const Sweep& s) {
    return s.stride == 1 && s.spacing == 1 && s.reaches.size() == 3 && s.extent(1) == 3;
  };
  if (!is_plain(c.rows) || !is_plain(c.columns) || c.filter_width != 3) return false;
  const Index tiles = Tiles(c).count();
  const double direct = 9. * c.lines() * c.columns.steps * c.rows.share_inside(c.source.height) *
                        c.columns.share_inside(c.source.width);
  return std::min(c.source.channels, c.target.channels) >= 16 && tiles >= 12 &&
         kPlanes * tiles < 0.8 * direct;
}

// Transforms `depth` rows of the filter from k, as a panel that starts at column n.
void transform_filter(const Filter& filter, const std::vector<Index>& taps, Index k, Index depth,
                      Index n, Index panel, const Planes& to, Index offset) {
  constexpr Index kRows = 16, kTap = kRows * kPanelVectors * kLanes + 16;
  alignas(64) float packed[9 * kTap];
  for (Index row = 0; row < depth; row += kRows) {
    const Index rows = std::min(kRows, depth - row), stride = to.stride;
    for (int t = 0; t < 9; ++t) filter.pack(taps[t], k + row, rows, n, panel, packed + t * kTap);
    float* const out = to[0] + offset + row * panel;
    for (Index j = 0; j < rows * panel; j += kLanes) {
      both_ways<3, 4>(
          OfFilter(), [&](int i) { return load(packed + i * kTap + j); },
          [&](int i, Floats v) { store(out + i * stride + j, v); });
    }
  }
}

}  // namespace

bool correlate(const Threads& threads, const Correlation& c, const float* source,
               const Filter& filter, float* target) {
  if (!suits(c)) return false;
  const Tiles tiles(c);
  const std::vector<Index> taps = c.taps();
  const Index reads = filter.reads, writes = filter.writes, count = tiles.count();
  const Index panel = panel_width(writes), panels = ceil_div(writes, panel);
  const Index stride = whole_vectors(reads) + (reads % 128 ? 0 : 16);

  // The smaller of the two transformed factors is made once and shared. Each task makes what it
  // needs of the larger, which so stays in its cache.
  const bool shares_tiles = count < writes;
  const Index block = shares_tiles ? even_piece(count, 128) : 48, blocks = ceil_div(count, block);
  const Index depth = even_piece(reads, shares_tiles ? 64 : 128);
  const Planes shared(shares_tiles ? count * stride : panels * reads * panel);
  if (shares_tiles) {
    threads.split(count, kPlanes * reads, [&](Index begin, Index end) {
      for (Index t = begin; t < end; ++t)
        tiles.read_source(t, source, 0, reads, shared, t * stride);
    });
  } else {
    threads.run(panels * ceil_div(reads, depth), [&](Index task) {
      const Index p = task % panels, k = task / panels * depth;
      transform_filter(filter, taps, k, std::min(depth, reads - k), p * panel, panel, shared,
                       (p * reads + k) * panel);
    });
  }

  const std::vector<Index> rows = multiples(block, stride), columns = multiples(depth, 1),
                           sum_rows = multiples(block, panel);
  std::atomic<bool> is_finite{true};
  threads.run(shares_tiles ? blocks * panels : blocks, [&](Index task) {
    const Index first = task % blocks * block, size = std::min(block, count - first);
    const Planes own(shares_tiles ? depth * panel : size * stride), sums(size * panel);
    const Scratch spare(writes);
    for (Index t = 0; !shares_tiles && t < size; ++t)
      tiles.read_source(first + t, source, 0, reads, own, t * stride);
    Floats zero{};
    for (Index p = task / blocks; p < (shares_tiles ? task / blocks + 1 : panels); ++p) {
      const Index width = std::min(panel, writes - p * panel);
      const auto add = [&](int i, Index k, const float* a, const float* b) {
        multiply({a + k, rows.data(), columns.data(), b, panel, 0, sums[i], sum_rows.data(), size,
                  std::min(depth, reads - k), whole_vectors(width), k > 0});
      };
      for (Index k = 0; shares_tiles && k < reads; k += depth) {
        transform_filter(filter, taps, k, std::min(depth, reads - k), p * panel, panel, own, 0);
        for (int i = 0; i < kPlanes; ++i) add(i, k, shared[i] + first * stride, own[i]);
      }
      for (int i = 0; !shares_tiles && i < kPlanes; ++i) {
        for (Index k = 0; k < reads; k += depth)
          add(i, k, own[i], shared[i] + (p * reads + k) * panel);
      }
      for (Index t = 0; t < size; ++t)
        zero +=
            tiles.write_target(first + t, target, spare.data(), p * panel, width, sums, t * panel);
    }
    if (true_lanes(zero != 0)) is_finite = false;
  });
  return is_finite;
}

bool filter_gradient(const Threads& threads, const Correlation& c, const float* x,
                     const float* grad, float* filter_grad) {
  if (!suits(c)) return false;
  const Tiles tiles(c);
  const Index reads = c.source.channels, writes = c.target.channels, count = tiles.count();
  const Index panel = panel_width(writes), size = 9 * reads * writes;

  // A task takes a block of the filter, and if those are few, only a part of the tiles.
  const Index height = kLanes * even_piece(ceil_div(reads, kLanes), 96 / kLanes);
  const Index width = panel * even_piece(ceil_div(writes, panel), 64 / panel);
  const Index down = ceil_div(reads, height), blocks = down * ceil_div(writes, width);
  const Index depth = even_piece(count, 64);
  const Index part_tiles = depth * even_piece(ceil_div(count, depth),
                                              std::clamp<Index>(count / depth * blocks / 8, 2, 64));
  const Index parts = ceil_div(count, part_tiles), stride = height + (height % 32 ? 0 : 16);
  const Scratch partial(parts > 1 ? parts * size : 0);
  const std::vector<Index> rows = multiples(height, 1), columns = multiples(depth, stride),
                           sum_rows = multiples(height, width);

  std::atomic<bool> is_finite{true};
  threads.run(parts * blocks, [&](Index task) {
    const Index part = task / blocks, k = task % down * height, n = task % blocks / down * width;
    const Index own_reads = std::min(height, reads - k), own_writes = std::min(width, writes - n);
    const Index begin = part * part_tiles, end = std::min(count, begin + part_tiles);
    const Planes inputs(depth * stride), grads(depth * width), sums(own_reads * width);
    for (Index first = begin; first < end; first += depth) {
      const Index terms = std::min(depth, end - first);
      for (Index t = 0; t < terms; ++t) {
        tiles.read_source(first + t, x, k, own_reads, inputs, t * stride);
        for (Index j = 0; j < own_writes; j += panel) {
          tiles.read_gradient(first + t, grad, n + j, std::min(panel, own_writes - j), grads,
                              j * depth + t * panel);
        }
      }
      for (int i = 0; i < kPlanes; ++i) {
        multiply({inputs[i], rows.data(), columns.data(), grads[i], panel, depth * panel, sums[i],
                  sum_rows.data(), own_reads, terms, whole_vectors(own_writes), first > begin});
      }
    }
    float* const out = (parts > 1 ? partial.data() + part * size : filter_grad) + k * writes + n;
    const Index plane = sums.stride, tap = reads * writes;
    Floats zero{};
    for (Index row = 0; row < own_reads; ++row) {
      const float* from = sums[0] + row * width;
      for_vectors(own_writes, [&](Index j, auto lanes) TFGRADS_INLINE {
        both_ways<4, 3>(
            ToFilter(), [&](int i) { return load(from + i * plane + j); },
            [&](int i, Floats w) {
              zero += w * 0;
              prefetch(out, i * tap + (row + 2) * writes + j);
              store(out + i * tap + row * writes + j, w, lanes);
            });
      });
    }
    if (true_lanes(zero != 0)) is_finite = false;
  });
  if (parts > 1) add_parts(threads, partial.data(), parts, size, filter_grad);
  return is_finite;
}

}  // namespace tfgrads::winograd
