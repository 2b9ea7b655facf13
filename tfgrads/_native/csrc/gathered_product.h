// Matrix products whose left factor is read in place, through an offset for each row and column.
#pragma once

#include "simd.h"

namespace tfgrads {

// The sums of a tile fill the registers: a few rows of a panel of up to so many vectors.
constexpr int kPanelVectors = kLanes == 16 ? 4 : 2;

// The width of the panels that share out so many columns evenly.
inline Index panel_width(Index columns) {
  return kLanes * even_piece(ceil_div(columns, kLanes), kPanelVectors);
}

inline std::vector<Index> multiples(Index count, Index step) {
  std::vector<Index> offsets(count);
  for (Index i = 0; i < count; ++i) offsets[i] = i * step;
  return offsets;
}

// c[c_rows[m] + n] = sum over k of a[a_rows[m] + a_columns[k]] * b[n / panel][k][n % panel].
struct GatheredProduct {
  const float* a;
  const Index *a_rows, *a_columns;
  const float* b;
  Index panel, panel_stride;
  float* c;
  const Index* c_rows;
  Index rows, depth, columns;
  bool accumulates;
  Index b_stride = panel;  // Between a panel's rows.
};

template <int kRows, int kVectors>
__attribute__((noinline)) void multiply_tile(const GatheredProduct& p, Index row, Index column,
                                             const float* b) {
  const float* a[kRows];
  unrolled<kRows>([&](int m) {
    const Index at = std::min(row + m, p.rows - 1);
    a[m] = p.a + p.a_rows[at];
    for (int n = 0; n < kVectors * kLanes; n += 16) prefetch(p.c, p.c_rows[at] + column + n);
  });
  const Index stride = p.b_stride;
  Floats sums[kRows][kVectors] = {};
#pragma GCC unroll 2
  for (const Index *k = p.a_columns, *end = k + p.depth; k < end; ++k, b += stride) {
    Floats weights[kVectors];
    unrolled<kVectors>([&](int v) { weights[v] = load(b + v * kLanes); });
    unrolled<kRows>([&](int m) {
      const Floats x = splat(a[m][*k]);
      unrolled<kVectors>([&](int v) { sums[m][v] += x * weights[v]; });
    });
  }
  const Index rows = p.rows - row, columns = p.columns - column;
  const bool accumulates = p.accumulates;
  float* const c = p.c + column;
  const Index* c_rows = p.c_rows + row;
  const auto write = [&](auto last_lanes) TFGRADS_INLINE {
    unrolled<kRows>([&](int m) TFGRADS_INLINE {
      if (m >= rows) return;
      float* const to = c + c_rows[m];
      const auto put = [&](int v, auto lanes) TFGRADS_INLINE {
        float* at = to + v * kLanes;
        store(at, accumulates ? sums[m][v] + load(at, lanes) : sums[m][v], lanes);
      };
      unrolled<kVectors - 1>([&](int v) TFGRADS_INLINE { put(v, Full{}); });
      put(kVectors - 1, last_lanes);
    });
  };
  if (columns >= kVectors * kLanes) return write(Full{});
  write(Part{int(columns % kLanes)});
}

template <int kVectors = kPanelVectors>
void multiply_panel(const GatheredProduct& p, Index row, Index end, Index column, const float* b) {
  if constexpr (kVectors > 1) {
    if (std::min(p.panel, p.columns - column) <= (kVectors - 1) * kLanes)
      return multiply_panel<kVectors - 1>(p, row, end, column, b);
  }
  constexpr int kRows = kVectors == kPanelVectors ? 6 : 8;
  for (; end - row > (kRows == 6 && end - row > 6 ? 8 : 4); row += kRows)
    multiply_tile<kRows, kVectors>(p, row, column, b);
  for (; row < end; row += 4) multiply_tile<4, kVectors>(p, row, column, b);
}

inline void multiply(const GatheredProduct& p) {
  constexpr Index kRun =
      48;  // Rows that share each fetch of a panel. Any tile's height divides it.
  for (Index row = 0; row < p.rows; row += kRun) {
    const float* b = p.b;
    for (Index column = 0; column < p.columns; column += p.panel, b += p.panel_stride)
      multiply_panel(p, row, std::min(p.rows, row + kRun), column, b);
  }
}

// Copies up to a panel's width of floats, and fills the rest with zeros.
TFGRADS_INLINE inline void pack_row(const float* from, Index count, Index panel, float* to) {
  for (Index n = 0; n < panel; n += kLanes) {
    const Index left = count - n;
    store(to + n, left >= kLanes ? load(from + n)
                  : left > 0     ? load(from + n, Part{int(left)})
                                 : Floats{});
  }
}

}  // namespace tfgrads
