// A convolution's filter, as the matrix [source channel][target channel] of each tap.
#pragma once

#include "gathered_product.h"
#include "transposition.h"

namespace tfgrads {

struct Filter {
  const float* data;
  Index reads, writes;
  bool transposed;  // Each tap is stored as [target channel][source channel].

  // Copies `depth` rows of a tap from row k, as a panel that starts at column n.
  void pack(Index tap, Index k, Index depth, Index n, Index panel, float* to) const {
    const float* matrix = data + tap * reads * writes;
    for (Index i = 0; !transposed && i < depth; ++i) {
      for (Index j = 0; j < panel; j += 16) prefetch(matrix, (k + i + 16) * writes + n + j);
      pack_row(matrix + (k + i) * writes + n, writes - n, panel, to + i * panel);
    }
    for (Index j = 0; transposed && j < panel; j += kLanes) {
      Index i = 0;
      if (n + j + kLanes <= writes) {
        const float* rows[kLanes];
        unrolled<kLanes>([&](int r) { rows[r] = matrix + (n + j + r) * reads + k; });
        for (; i + 4 <= depth; i += 4) {
          if (i % 16 == 0) unrolled<kLanes>([&](int r) { prefetch(rows[r], i + 32); });
          transpose_four(rows, i, [&](Index at, Floats v) { store(to + at * panel + j, v); });
        }
      }
      for (; i < depth; ++i) {
        for (Index r = j; r < j + kLanes; ++r)
          to[i * panel + r] = n + r < writes ? matrix[(n + r) * reads + k + i] : 0;
      }
    }
  }
};

}  // namespace tfgrads
