// The gradient of a bias. Sizes: before, channels, after.
#include "channels.h"

namespace tfgrads {
namespace {

template <class T>
void channel_sum(const Call& call) {
  const Channels channels(call);
  const T* x = call.input<T>(0, channels.elements());
  float* sums = call.output<float>(0, channels.count());

  channels.run<1>(
      [=](Strip strip, auto lanes) TFGRADS_INLINE {
        Floats total{};
        along(strip, [&](Index i) { total += load(x + i, lanes); }, x);
        return std::array{Wide(total)};
      },
      [=](Index channel, std::array<double, 1> totals) { sums[channel] = float(totals[0]); },
      nullptr);
}

TFGRADS_KERNEL(channel_sum);

}  // namespace
}  // namespace tfgrads
