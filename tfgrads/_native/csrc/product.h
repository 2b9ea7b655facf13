// Matrix products in float32, whose right factor is packed into panels of a few vectors' width.
#pragma once

#include "simd.h"

namespace tfgrads {

// The sums of one tile fill the registers.
constexpr int kTileRows = kLanes == 16 ? 8 : 4, kTileVectors = 3;
constexpr Index kPanel = kTileVectors * kLanes;

// Sums run over at most so many terms before they are added up, which also bounds their error.
constexpr Index kDepth = 288;

constexpr Index whole_panels(Index columns) { return ceil_div(columns, kPanel) * kPanel; }

// Copies part of a matrix to panels, each [rows][kPanel] and filled out with zeros. A row for which
// `keeps` holds 0 becomes zeros too.
template <class T>
void pack(const T* from, Index stride, Index rows, Index columns, float* to,
          const std::int32_t* keeps = nullptr) {
  for (Index row = 0; row < rows; ++row) {
    const Index kept = keeps && !keeps[row] ? 0 : columns;
    for (Index i = 0; i < whole_panels(columns); i += kLanes) {
      prefetch(from, (row + 8) * stride + i);
      const Floats v = i + kLanes <= kept ? load(from + row * stride + i)
                       : i < kept         ? load(from + row * stride + i, Part{int(kept - i)})
                                          : Floats{};
      store(to + (i / kPanel * rows + row) * kPanel + i % kPanel, v);
    }
  }
}

struct Product {
  Index rows, columns, depth;
  const float* left;  // [rows][depth], or if it is transposed, [depth][rows in whole tiles].
  Index left_stride;
  const float* right;
  Index panel_stride;
  float* result;
  Index result_stride;
  bool adds;
};

template <bool kTransposed>
void multiply_tile(const Product& p, Index row, Index column) {
  const Index rows = std::min<Index>(kTileRows, p.rows - row), stride = p.left_stride;
  const float* left[kTileRows];
  unrolled<kTileRows>([&](int r) {
    left[r] =
        kTransposed ? p.left + row + r : p.left + (row + std::min<Index>(r, rows - 1)) * stride;
  });
  const float* right = p.right + column / kPanel * p.panel_stride;
  float* result = p.result + row * p.result_stride + column;
  for (Index r = 0; r < rows; ++r)
    unrolled<kTileVectors>([&](int v) { prefetch(result, r * p.result_stride + v * kLanes); });

  Floats sums[kTileRows][kTileVectors] = {};
  for (Index k = 0; k < p.depth; ++k, right += kPanel) {
    if (kTransposed) prefetch(left[0], k * stride + 2 * kTileRows);
    Floats b[kTileVectors];
    unrolled<kTileVectors>([&](int v) { b[v] = load(right + v * kLanes); });
    unrolled<kTileRows>([&](int r) {
      const Floats a = splat(left[r][kTransposed ? k * stride : k]);
      unrolled<kTileVectors>([&](int v) { sums[r][v] += a * b[v]; });
    });
  }

  if (rows == kTileRows && column + kPanel <= p.columns) {
    unrolled<kTileRows * kTileVectors>([&](int i) {
      float* to = result + i / kTileVectors * p.result_stride + i % kTileVectors * kLanes;
      const Floats sum = sums[i / kTileVectors][i % kTileVectors];
      store(to, p.adds ? load(to) + sum : sum);
    });
    return;
  }
  float spilled[kTileRows][kPanel];
  unrolled<kTileRows * kTileVectors>([&](int i) {
    const int r = i / kTileVectors, v = i % kTileVectors;
    store(spilled[r] + v * kLanes, sums[r][v]);
  });
  for (Index r = 0; r < rows; ++r, result += p.result_stride) {
    for (Index i = 0; i < std::min(kPanel, p.columns - column); ++i)
      result[i] = p.adds ? result[i] + spilled[r][i] : spilled[r][i];
  }
}

// A tile's rows of the left factor stay in the first cache, while the panels stream from the
// second.
template <bool kTransposed>
void multiply(const Product& p) {
  const Index panels = ceil_div(p.columns, kPanel), share = ceil_div(kTileRows, panels);
  for (Index row = 0; row < p.rows; row += kTileRows) {
    for (Index panel = 0; panel < panels; ++panel) {
      // Each panel fetches its share of the next tile's rows.
      for (Index r = panel * share; !kTransposed && r < (panel + 1) * share && r < kTileRows; ++r) {
        for (Index k = 0; k < p.depth; k += 16)
          prefetch(p.left, (row + kTileRows + r) * p.left_stride + k);
      }
      multiply_tile<kTransposed>(p, row, panel * kPanel);
    }
  }
}

}  // namespace tfgrads
