// Walks the rows of a matrix for kernels that reduce each row.
//
// A long row is taken alone. Short rows are transposed and taken a vector's worth at a time, one to
// a lane. Either way a kernel sees one run of vectors, and keeps what is per row in a vector.
#pragma once

#include "buffers.h"
#include "transposition.h"

namespace tfgrads {

template <bool kShort>
class Rows {
 public:
  static constexpr bool kTransposed = kShort;
  static constexpr int kSlots = 4;  // The last is for writing.

  Rows(Index first, Index count, Index columns, float* scratch)
      : length(kShort ? columns * kLanes : columns),
        first_(first),
        count_(count),
        columns_(columns),
        scratch_(scratch) {}

  Index begin() const { return first_; }
  Index end() const { return first_ + count_; }

  // Room for a run of floats.
  float* slot(int i) const { return scratch_ + i * (length + kLanes); }

  // The run of these rows in `matrix`. It may be kept in the slot.
  template <class T>
  TFGRADS_INLINE auto read(const T* matrix, [[maybe_unused]] int in_slot) const {
    const T* rows = matrix + first_ * columns_;
    if constexpr (kShort) {
      float* run = slot(in_slot);
      const T* row[kLanes];
      unrolled<kLanes>([&](int r) { row[r] = rows + std::min<Index>(r, count_ - 1) * columns_; });
      if (columns_ >= 4) {
        for (Index j = 0; j < columns_; j += 4) {
          const Index first = std::min(j, columns_ - 4);  // The last four may overlap.
          prefetch(rows, (columns_ + j) * kLanes), prefetch(rows, (columns_ + j + 2) * kLanes);
          transpose_four(row, first,
                         [=](Index column, Floats v) { store(run + column * kLanes, v); });
        }
      } else {
        for (Index j = 0; j < columns_; ++j) {
          Floats column{};
          unrolled<kLanes>([&](int r) { column[r] = to_float(row[r][j]); });
          store(run + j * kLanes, column);
        }
      }
      return static_cast<const float*>(run);
    } else {
      return rows;
    }
  }

  // How much of a long run lies before a vector's boundary, from where writing is quicker.
  template <class T>
  Index unaligned(const Output<T>& matrix) const {
    if (kShort || length < 32 * kLanes) return 0;
    return -std::uintptr_t(matrix.data() + first_ * columns_) / sizeof(T) % kLanes;
  }

  // The vectors of a run must come in order.
  template <class T, class Lanes>
  TFGRADS_INLINE void write(const Output<T>& matrix, Index i, Floats v, Lanes lanes) const {
    if (!kShort) return matrix.write(first_ * columns_ + i, v, lanes);
    T* rows = matrix.data() + first_ * columns_;
    const Index column = i / kLanes;
    if (count_ < kLanes || columns_ < 4) return write_lanes(rows + column, columns_, v);
    store(slot(kSlots - 1) + i, v);
    if (column % 4 == 3 || column == columns_ - 1)  // The last four may overlap.
      store_four(slot(kSlots - 1) + i - 3 * kLanes, rows + column - 3, columns_);
  }

  template <class T>
  TFGRADS_INLINE auto read_each(const T* per_row) const {
    decltype(load(per_row)) v{};
    if (!kShort) return per_row[first_] - v;
    return count_ == kLanes ? load(per_row + first_) : load(per_row + first_, Part{int(count_)});
  }

  template <class T>
  TFGRADS_INLINE void write_each(T* per_row, Floats v) const {
    write_lanes(per_row + first_, 1, v);
  }

  // These finish reductions that went lane by lane.
  TFGRADS_INLINE Floats total(Floats v) const { return kShort ? v : splat(sum(v)); }
  TFGRADS_INLINE Floats total(Wide v) const { return total(v.narrowed()); }

  // Sums term(i, lanes), in blocks that are added in double so that long rows do not drift.
  template <class Term>
  TFGRADS_INLINE Floats sum_of(Term term) const {
    Wide blocks;
    Index i = 0;
    for (; i + 8 * kLanes <= length; i += 8 * kLanes) {
      Floats block{};
      unrolled<8>([&](int k) TFGRADS_INLINE { block += term(i + k * kLanes, Full{}); });
      blocks = blocks + Wide(block);
    }
    Floats rest{};
    for_vectors(length - i, [&](Index j, auto lanes) TFGRADS_INLINE {
      rest += filled(term(i + j, lanes), lanes, Floats{});
    });
    return total(blocks + Wide(rest));
  }

  // It may skip a NaN, which then shows in the sum of the exponentials.
  template <class T>
  TFGRADS_INLINE Floats largest_of(const T* x) const {
    const Floats lowest = splat(-kInfinity);
    Floats tops[4] = {lowest, lowest, lowest, lowest};
    Index i = 0;
    for (; i + 4 * kLanes <= length; i += 4 * kLanes) {
      unrolled<4>([&](int k) { tops[k] = max(tops[k], load(x + i + k * kLanes)); });
    }
    Floats top = max(max(tops[0], tops[1]), max(tops[2], tops[3]));
    for_vectors(length - i, [&](Index j, auto lanes) TFGRADS_INLINE {
      top = max(top, filled(load(x + i + j, lanes), lanes, lowest));
    });
    return kShort ? top : splat(largest(top));
  }

  const Index length;

 private:
  template <class T>
  TFGRADS_INLINE void write_lanes(T* to, Index stride, Floats v) const {
    T lanes[kLanes];
    store(lanes, v);
    if (kShort && count_ == kLanes)
      return unrolled<kLanes>([&](int r) { to[r * stride] = lanes[r]; });
    for (Index r = 0; r < (kShort ? count_ : 1); ++r) to[r * stride] = lanes[r];
  }

  Index first_, count_, columns_;
  float* scratch_;
};

// Calls body(rows) until all rows are done. Rows up to `longest_short` are transposed.
template <class Body>
void for_rows(const Call& call, Body body, Index longest_short = 48,
              Order order = Order::kForwards) {
  const Index rows = call.size("rows"), columns = call.size("columns");
  if (columns > longest_short) {
    return call.threads.split(
        rows, columns,
        [&](Index begin, Index end) {
          const Scratch scratch(columns + kLanes);  // Reading a long row needs no slot.
          for (Index row = begin; row < end; ++row)
            body(Rows<false>(row, 1, columns, scratch.data()));
        },
        order);
  }
  call.threads.split(
      ceil_div(rows, kLanes), 2 * columns * kLanes,
      [&](Index begin, Index end) {
        const Scratch scratch(Rows<true>::kSlots * (columns + 1) * kLanes);
        for (Index row = begin * kLanes; row < end * kLanes; row += kLanes) {
          body(Rows<true>(row, std::min<Index>(kLanes, rows - row), columns, scratch.data()));
        }
      },
      order);
}

}  // namespace tfgrads
