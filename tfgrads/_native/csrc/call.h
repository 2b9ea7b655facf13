// What a kernel is given: checked buffers, attributes and threads. It never sees XLA's headers.
#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace tfgrads {

using Index = std::int64_t;

struct BFloat16 {
  std::uint16_t bits;
};

enum class Type { kOther, kFloat, kBFloat16, kInt32, kByte };

template <class T>
inline constexpr Type kTypeOf = Type::kOther;
template <>
inline constexpr Type kTypeOf<float> = Type::kFloat;
template <>
inline constexpr Type kTypeOf<BFloat16> = Type::kBFloat16;
template <>
inline constexpr Type kTypeOf<std::int32_t> = Type::kInt32;
template <>
inline constexpr Type kTypeOf<std::uint8_t> = Type::kByte;

struct Buffer {
  char* data;
  Type type;
  Index elements, element_bytes;

  template <class T>
  T* as(Index expected) const {
    if (type != kTypeOf<T> || elements != expected) {
      throw std::invalid_argument("a buffer's type or size does not match the kernel's sizes");
    }
    return reinterpret_cast<T*>(data);
  }
};

constexpr Index ceil_div(Index a, Index b) { return (a + b - 1) / b; }

// Splits `total` into equal pieces of about `wanted` at most, and returns their size.
constexpr Index even_piece(Index total, Index wanted) {
  return total ? ceil_div(total, ceil_div(total, std::max<Index>(wanted, 1))) : 1;
}

// The same for tasks. If they are few their number is a power of two, so that no thread idles.
constexpr Index even_task(Index total, Index wanted) {
  const Index least = ceil_div(total, std::max<Index>(wanted, 1));
  Index count = 1;
  while (count < least && count < 16) count *= 2;
  return total ? ceil_div(total, std::max(count, least)) : 1;
}

// Less work than this many elements does not repay waking a thread.
constexpr Index kTaskElements = 1 << 15;

// A second pass that goes backwards starts with what the first has left in the cache.
enum class Order { kForwards, kBackwards };

class Threads {
 public:
  explicit Threads(void* pool = nullptr) : pool_(pool) {}

  // Runs task(0) to task(count - 1), in any order and on any threads. Results are the same for
  // every number of threads as long as the tasks do not depend on that number.
  void run(Index count, const std::function<void(Index)>& task,
           Order order = Order::kForwards) const;

  // Runs body(begin, end) over [0, items), where an item costs about `elements` elements.
  void split(Index items, Index elements, const std::function<void(Index, Index)>& body,
             Order order = Order::kForwards) const {
    const Index step = ceil_div(kTaskElements, std::max<Index>(elements, 1));
    run(
        ceil_div(items, step), [&](Index i) { body(i * step, std::min(items, (i + 1) * step)); },
        order);
  }

 private:
  void* pool_;  // XLA's pool, or null to stay on the calling thread.
};

struct Call {
  std::vector<Buffer> inputs, outputs;
  std::vector<std::pair<std::string_view, double>> attributes;
  Threads threads;

  double number(std::string_view name) const {
    for (const auto& attribute : attributes) {
      if (attribute.first == name) return attribute.second;
    }
    throw std::invalid_argument("no attribute " + std::string(name) + "; reinstall tfgrads");
  }

  Index size(std::string_view name) const { return Index(number(name)); }

  template <class T>
  const T* input(int i, Index elements) const {
    return inputs.at(i).as<T>(elements);
  }

  template <class T>
  T* output(int i, Index elements) const {
    return outputs.at(i).as<T>(elements);
  }
};

using Kernel = void (*)(const Call&);

// Returns true, so that it can initialise a global.
bool register_kernel(const char* name, Kernel for_float, Kernel for_bfloat16);

// Offers a function template under its own name, for the type of the first input.
#define TFGRADS_KERNEL(name)                      \
  [[maybe_unused]] const bool name##_registered = \
      register_kernel(#name, name<float>, name<BFloat16>)

// The same for a function that takes float32 alone.
#define TFGRADS_FLOAT_KERNEL(name) \
  [[maybe_unused]] const bool name##_registered = register_kernel(#name, name, name)

}  // namespace tfgrads
