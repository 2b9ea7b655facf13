// Batch normalisation. Sizes: before, channels, after.
#include <cmath>

#include "buffers.h"
#include "channels.h"

namespace tfgrads {
namespace {

// Per channel, the tables for z = ((x - mean) - remainder) * inverse_deviation.
struct Standardiser {
  explicit Standardiser(const Channels& channels)
      : channels(channels), means(channels.table()), remainders(means), inverse_deviations(means) {}

  void set(Index channel, float mean, float remainder, float inverse_deviation) {
    channels.set(means, channel, mean);
    channels.set(remainders, channel, remainder);
    channels.set(inverse_deviations, channel, inverse_deviation);
  }

  TFGRADS_INLINE auto at(Index slot) const {
    return [mean = load(&means[slot]), remainder = load(&remainders[slot]),
            r = load(&inverse_deviations[slot])](Floats x) { return ((x - mean) - remainder) * r; };
  }

  const Channels& channels;
  std::vector<float> means, remainders, inverse_deviations;
};

// x, scale, offset -> y, mean, its remainder, inverse deviation, biased variance. Numbers: epsilon.
template <class T>
void batch_norm(const Call& call) {
  const Channels channels(call);
  const Index count = channels.count();
  const double epsilon = call.numbers.at(0), n = double(channels.per_channel());
  const T* x = call.input<T>(0, channels.elements());
  const float* scale = call.input<float>(1, count);
  const float* offset = call.input<float>(2, count);
  const Output y(call.output<T>(0, channels.elements()), channels.elements());
  float* mean = call.output<float>(1, count);
  float* remainder = call.output<float>(2, count);
  float* inverse_deviation = call.output<float>(3, count);
  float* variance = call.output<float>(4, count);

  // One pass gives both moments about the channel's first element. If that is an outlier, they
  // cancel by a factor of n at most, which double precision has digits to spare for.
  auto origins = channels.table(), scales = origins, offsets = origins;
  for (Index c = 0; c < count; ++c) {
    channels.set(origins, c, to_float(x[channels.first_element(c)]));
    channels.set(scales, c, scale[c]);
    channels.set(offsets, c, offset[c]);
  }
  Standardiser standardiser(channels);

  channels.run<2>(
      [&, x](Strip strip, auto lanes) TFGRADS_INLINE {
        const Floats origin = load(&origins[strip.slot]);
        const Wide wide_origin(origin);
        Wide first, second;
        along(
            strip,
            [&](Index i) {
              const Wide distance = Wide(filled(load(x + i, lanes), lanes, origin)) - wide_origin;
              first = first + distance;
              second = second + distance * distance;
            },
            x);
        return std::array{first, second};
      },
      [&](Index c, std::array<double, 2> moments) {
        const double origin = to_float(x[channels.first_element(c)]), shift = moments[0] / n;
        const double spread = std::max(moments[1] / n - shift * shift, 0.);  // Keeps a NaN.
        mean[c] = float(origin + shift);
        remainder[c] = float((origin - mean[c]) + shift);
        variance[c] = float(spread);
        inverse_deviation[c] = float(1 / std::sqrt(spread + epsilon));
        standardiser.set(c, mean[c], remainder[c], inverse_deviation[c]);
      },
      [&, x, y](Strip strip, auto lanes) TFGRADS_INLINE {
        const auto z = standardiser.at(strip.slot);
        const Floats gamma = load(&scales[strip.slot]), beta = load(&offsets[strip.slot]);
        along(strip, [&](Index i) { y.write(i, z(load(x + i, lanes)) * gamma + beta, lanes); });
      });
}

// grad, x, scale, mean, its remainder, inverse deviation -> the gradients of x, scale and offset.
// A fourth size says whether this is training.
template <class T>
void batch_norm_backward(const Call& call) {
  const Channels channels(call);
  const Index count = channels.count();
  const bool is_training = call.size(3);
  const double n = double(channels.per_channel());
  const T* grad = call.input<T>(0, channels.elements());
  const T* x = call.input<T>(1, channels.elements());
  const float* scale = call.input<float>(2, count);
  const float* mean = call.input<float>(3, count);
  const float* remainder = call.input<float>(4, count);
  const float* inverse_deviation = call.input<float>(5, count);
  const Output x_grad(call.output<T>(0, channels.elements()), channels.elements());
  float* scale_grad = call.output<float>(1, count);
  float* offset_grad = call.output<float>(2, count);

  Standardiser standardiser(channels);
  auto gains = channels.table(), means_of_gz = gains, means_of_g = gains;
  for (Index c = 0; c < count; ++c) {
    standardiser.set(c, mean[c], remainder[c], inverse_deviation[c]);
    channels.set(gains, c, scale[c] * inverse_deviation[c]);
  }

  // In freeze mode the gradient of x needs no sums, so it is written in the same pass.
  const auto summing = [&](auto writes_x_grad) {
    return [&, grad, x, x_grad, writes_x_grad](Strip strip, auto lanes) TFGRADS_INLINE {
      const auto z = standardiser.at(strip.slot);
      const Floats gain = load(&gains[strip.slot]);
      Floats sum_gz{}, sum_g{};
      along(
          strip,
          [&](Index i) {
            const Floats g = load(grad + i, lanes);
            sum_gz += g * filled(z(load(x + i, lanes)), lanes, Floats{});
            sum_g += g;
            if (writes_x_grad) x_grad.write(i, gain * g, lanes);
          },
          grad, x);
      return std::array{Wide(sum_gz), Wide(sum_g)};
    };
  };
  const auto finish = [&](Index c, std::array<double, 2> sums) {
    scale_grad[c] = float(sums[0]);
    offset_grad[c] = float(sums[1]);
    channels.set(means_of_gz, c, float(sums[0] / n));
    channels.set(means_of_g, c, float(sums[1] / n));
  };
  if (!is_training) return channels.run<2>(summing(std::true_type()), finish, nullptr);

  channels.run<2>(summing(std::false_type()), finish,
                  [&, grad, x, x_grad](Strip strip, auto lanes) TFGRADS_INLINE {
                    const auto z = standardiser.at(strip.slot);
                    const Floats gain = load(&gains[strip.slot]);
                    const Floats mean_gz = load(&means_of_gz[strip.slot]),
                                 mean_g = load(&means_of_g[strip.slot]);
                    along(strip, [&](Index i) {
                      const Floats centred = load(grad + i, lanes) - mean_g;
                      x_grad.write(i, gain * (centred - z(load(x + i, lanes)) * mean_gz), lanes);
                    });
                  });
}

TFGRADS_KERNEL(batch_norm);
TFGRADS_KERNEL(batch_norm_backward);

}  // namespace
}  // namespace tfgrads
