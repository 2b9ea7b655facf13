// Where kernels write: their outputs, and working memory.
#pragma once

#include <memory>

#include "simd.h"

namespace tfgrads {

// Writes an output. One too large to stay in the cache bypasses it, which saves reading each line
// before it is overwritten. Write it in order, so that whole lines go out at once.
template <class T>
class Output {
 public:
  // If it takes the place of an input, its lines have been read anyway.
  Output(T* data, Index elements, const T* input = nullptr)
      : data_(data), streams_(data != input && elements * sizeof(T) >= 20 << 20) {}

  T* data() const { return data_; }

  template <class Lanes>
  TFGRADS_INLINE void write(Index position, Floats v, Lanes lanes) const {
    T* p = data_ + position;
#ifdef __AVX2__
    if constexpr (std::is_same_v<T, float> && std::is_same_v<Lanes, Full>) {
      if (streams_ && std::uintptr_t(p) % sizeof v == 0) {
#ifdef __AVX512F__
        return _mm512_stream_ps(p, v);
#else
        return _mm256_stream_ps(p, v);
#endif
      }
    }
#endif
    store(p, v, lanes);
  }

 private:
  T* data_;
  bool streams_;
};

// Working memory on a cache line's boundary, not initialised, with a vector to spare at the end.
//
// Each thread keeps some of what it has used. The allocator would hand it back to the system, and
// faulting it in again can take as long as the kernel.
class Scratch {
 public:
  explicit Scratch(Index elements) : block_(take(elements + kLanes + 16)) {}
  Scratch(const Scratch&) = delete;
  Scratch& operator=(Scratch&& other) noexcept { return std::swap(block_, other.block_), *this; }

  ~Scratch() {
    Kept& kept = kept_by_thread();
    if (block_.size < kLeastKept || block_.size > kMostKept) return;
    kept.size += block_.size;
    kept.blocks.push_back(std::move(block_));
    for (; kept.size > kMostKept; kept.blocks.erase(kept.blocks.begin()))
      kept.size -= kept.blocks.front().size;
  }

  float* data() const {
    return block_.memory.get() + (-std::uintptr_t(block_.memory.get()) % 64) / 4;
  }

 private:
  static constexpr Index kLeastKept = 1 << 12;
#ifdef __SANITIZE_ADDRESS__  // A block that is too large would hide an overflow.
  static constexpr Index kMostKept = 0;
#else
  static constexpr Index kMostKept = 4 << 20;
#endif

  struct Block {
    std::unique_ptr<float[]> memory;
    Index size;
  };
  struct Kept {
    std::vector<Block> blocks;  // The one that was used last comes last.
    Index size = 0;
  };

  static Kept& kept_by_thread() {
    static thread_local Kept kept;
    return kept;
  }

  static Block take(Index size) {
    if (size >= kLeastKept) {
      Kept& kept = kept_by_thread();
      auto best = kept.blocks.end();
      for (auto at = kept.blocks.begin(); at != kept.blocks.end(); ++at) {
        if (at->size >= size && (best == kept.blocks.end() || at->size <= best->size)) best = at;
      }
      if (best != kept.blocks.end()) {
        Block block = std::move(*best);
        kept.blocks.erase(best);
        kept.size -= block.size;
        return block;
      }
    }
    return {std::unique_ptr<float[]>(new float[size]), size};
  }

  Block block_;
};

}  // namespace tfgrads
