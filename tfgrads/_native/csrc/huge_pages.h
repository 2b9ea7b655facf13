// By default glibc maps a large buffer afresh on each call, and faulting it in 4 KiB at a time can
// take longer than the kernels. So their outputs ask Linux for huge pages.
#pragma once

#include <chrono>
#include <map>
#include <mutex>

#include "call.h"

#ifdef __linux__
#include <sys/mman.h>
#endif

namespace tfgrads {

// XLA packs a step's arrays into one buffer, where a small array that is written early denies the
// huge page to a large one beside it. The next step mostly gets the same addresses. So this
// remembers the spans where outputs have lately been, and the first output asks for all of its
// span.
class RecentSpans {
 public:
  std::pair<std::uintptr_t, std::uintptr_t> around(std::uintptr_t begin, std::uintptr_t end,
                                                   std::uintptr_t gap) {
    const std::lock_guard lock(mutex_);
    const auto now = std::chrono::steady_clock::now();
    if (now > expiry_) ends_.clear(), expiry_ = now + std::chrono::seconds(30);
    for (auto next = ends_.upper_bound(end + gap); next != ends_.begin();) {
      const auto span = std::prev(next);
      if (span->second + gap < begin) break;
      begin = std::min(begin, span->first), end = std::max(end, span->second);
      next = ends_.erase(span);
    }
    return *ends_.emplace(begin, end).first;
  }

 private:
  std::mutex mutex_;
  std::map<std::uintptr_t, std::uintptr_t> ends_;  // By where each span begins.
  std::chrono::steady_clock::time_point expiry_;
};

inline void prefer_huge_pages([[maybe_unused]] const Buffer& buffer) {
#ifdef MADV_HUGEPAGE
  constexpr std::uintptr_t kPage = 2 << 20;
  static RecentSpans& spans = *new RecentSpans;  // XLA's threads may outlive static objects.
  const auto data = reinterpret_cast<std::uintptr_t>(buffer.data);
  const std::uintptr_t bytes = buffer.elements * buffer.element_bytes;
  if (bytes < kPage / 8) return;
  const auto [begin, end] = spans.around(data & -kPage, (data + bytes + kPage - 1) & -kPage, kPage);
  madvise(reinterpret_cast<void*>(begin), end - begin, MADV_HUGEPAGE);
#endif
}

}  // namespace tfgrads
