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
  Output(T* data, Index elements) : data_(data), streams_(elements * sizeof(T) >= 20 << 20) {}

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
class Scratch {
 public:
  explicit Scratch(Index elements) : memory_(new float[elements + kLanes + 16]) {}

  float* data() const { return memory_.get() + (-std::uintptr_t(memory_.get()) % 64) / 4; }

 private:
  std::unique_ptr<float[]> memory_;
};

}  // namespace tfgrads
