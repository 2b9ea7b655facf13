// Moves channels first or last, several times faster than XLA.
#include "transposition.h"

namespace tfgrads {
namespace {

template <class T>
void transpose(const Call& call) {
  constexpr Index kTile = 16;  // Columns: a cache line of each row, and few streams of output.
  const Index batch = call.size("batch"), rows = call.size("rows"), columns = call.size("columns");
  const T* x = call.input<T>(0, batch * rows * columns);
  T* y = call.output<T>(0, batch * rows * columns);
  if (rows < kLanes || columns < 4) throw std::invalid_argument("the matrices are too narrow");

  const Index tiles = std::max<Index>(columns / kTile, 1);
  call.threads.split(batch * tiles, rows * kTile, [=](Index begin, Index end) {
    for (Index task = begin; task < end; ++task) {
      const Index matrix = task / tiles * rows * columns, left = task % tiles * kTile;
      const Index right = (task + 1) % tiles ? left + kTile : columns;
      // The last step along each axis may overlap the one before.
      for (Index i = 0; i < rows; i += kLanes) {
        const Index top = std::min(i, rows - kLanes);
        const T* from[kLanes];
        unrolled<kLanes>([&](int r) {
          from[r] = x + matrix + (top + r) * columns;
          prefetch(from[r], right + kTile - 1);
        });
        for (Index j = left; j < right; j += 4) {
          transpose_four(from, std::min(j, right - 4), [=](Index column, Floats v) {
            prefetch(y + matrix, (column + kTile) * rows + top);
            store(y + matrix + column * rows + top, v);
          });
        }
      }
    }
  });
}

TFGRADS_KERNEL(transpose);

}  // namespace
}  // namespace tfgrads
