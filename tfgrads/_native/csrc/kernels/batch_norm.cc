// Batch normalisation, alone or with a residual sum and a ReLU.
#include <cmath>

#include "activation.h"
#include "buffers.h"
#include "channels.h"

namespace tfgrads {
namespace {

// Per channel, the tables for z = ((x - mean) - remainder) * inverse_deviation.
struct Standardiser {
  explicit Standardiser(const Channels& channels)
      : channels(channels), means(channels.table()), remainders(means), inverse_deviations(means) {}

  // From three inputs of a call.
  Standardiser(const Channels& channels, const Call& call, int first)
      : channels(channels),
        means(channels.table_of(call, first)),
        remainders(channels.table_of(call, first + 1)),
        inverse_deviations(channels.table_of(call, first + 2)) {}

  void set(Index channel, float mean, float remainder, float inverse_deviation) {
    channels.set(means, channel, mean);
    channels.set(remainders, channel, remainder);
    channels.set(inverse_deviations, channel, inverse_deviation);
  }

  TFGRADS_INLINE auto at(Index slot) const {
    return [mean = load(&means[slot]), remainder = load(&remainders[slot]),
            r = load(&inverse_deviations[slot])](Floats x) {
      return standardised(x, mean, remainder, r);
    };
  }

  const Channels& channels;
  std::vector<float> means, remainders, inverse_deviations;
};

// v as it would be after it was stored. A ReLU that is fused must clip where a separate one would.
template <class T>
TFGRADS_INLINE inline Floats rounded(Floats v) {
  if constexpr (std::is_same_v<T, float>) return v;
  T lanes[kLanes];
  store(lanes, v);
  return load(lanes);
}

// Writes the mean, its remainder, the inverse deviation and the biased variance of the first input
// to the outputs from `first`, and then updates.
template <class T, class Update>
void find_statistics(const Call& call, const Channels& channels, int first,
                     Standardiser& standardiser, Update update) {
  const Index count = channels.count();
  const double epsilon = call.number("epsilon"), n = double(channels.per_channel());
  const T* x = call.input<T>(0, channels.elements());
  float* mean = call.output<float>(first, count);
  float* remainder = call.output<float>(first + 1, count);
  float* inverse_deviation = call.output<float>(first + 2, count);
  float* variance = call.output<float>(first + 3, count);

  // One pass gives both moments about the channel's first element. If that is an outlier, they
  // cancel by a factor of n at most, which double precision has digits to spare for.
  auto origins = channels.table();
  for (Index c = 0; c < count; ++c)
    channels.set(origins, c, to_float(x[channels.first_element(c)]));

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
      update);
}

// x -> the four statistics.
template <class T>
void batch_statistics(const Call& call) {
  const Channels channels(call);
  Standardiser standardiser(channels);
  find_statistics<T>(call, channels, 0, standardiser, nullptr);
}

// From a call's x, scale and offset, writes y.
template <class T>
struct Normaliser {
  Normaliser(const Call& call, const Standardiser& standardiser)
      : call(call),
        standardiser(standardiser),
        scales(standardiser.channels.table_of(call, 1)),
        offsets(standardiser.channels.table_of(call, 2)) {}

  // The update that writes finish(y, position, lanes).
  template <class Finish>
  auto update(Finish finish) const {
    const Index elements = standardiser.channels.elements();
    return [this, finish, x = call.input<T>(0, elements),
            y = Output(call.output<T>(0, elements), elements)](Strip strip, auto lanes)
               TFGRADS_INLINE {
                 const auto z = standardiser.at(strip.slot);
                 const Floats gamma = load(&scales[strip.slot]), beta = load(&offsets[strip.slot]);
                 along(strip, [&](Index i) {
                   y.write(i, finish(z(load(x + i, lanes)) * gamma + beta, i, lanes), lanes);
                 });
               };
  }

  const Call& call;
  const Standardiser& standardiser;
  std::vector<float> scales, offsets;
};

constexpr auto kUnchanged = [](Floats y, Index, auto) { return y; };

// x, scale, offset -> y and the four statistics.
template <class T>
void batch_norm(const Call& call) {
  const Channels channels(call);
  Standardiser standardiser(channels);
  find_statistics<T>(call, channels, 1, standardiser,
                     Normaliser<T>(call, standardiser).update(kUnchanged));
}

// x, scale, offset, mean, its remainder, inverse deviation -> y.
template <class T>
void batch_norm_frozen(const Call& call) {
  const Channels channels(call);
  const Standardiser standardiser(channels, call, 3);
  channels.walk(Normaliser<T>(call, standardiser).update(kUnchanged));
}

// A fourth input, if there is one, is added to y. That is then clipped to [0, ceiling].
template <class T>
void batch_norm_activated(const Call& call) {
  const Channels channels(call);
  const T* side = call.inputs.size() > 3 ? call.input<T>(3, channels.elements()) : nullptr;
  const float ceiling = float(call.number("ceiling"));
  const auto activate = [=](Floats y, Index i, auto lanes) TFGRADS_INLINE {
    return clipped(side ? rounded<T>(y) + load(side + i, lanes) : y, splat(ceiling));
  };
  Standardiser standardiser(channels);
  find_statistics<T>(call, channels, 1, standardiser,
                     Normaliser<T>(call, standardiser).update(activate));
}

// grad, x, scale, mean, its remainder, inverse deviation -> the gradients of x, scale and offset.
// Each pass gets the gradient of y from a function that `first` or `second` gives for a slot, and
// that takes (position, lanes, z).
template <class T, class First, class Second>
void backpropagate(const Call& call, const Channels& channels, First first, Second second) {
  const Index count = channels.count();
  const double n = double(channels.per_channel());
  const T* grad = call.input<T>(0, channels.elements());
  const T* x = call.input<T>(1, channels.elements());
  const Output x_grad(call.output<T>(0, channels.elements()), channels.elements(), grad);
  float* scale_grad = call.output<float>(1, count);
  float* offset_grad = call.output<float>(2, count);

  const Standardiser standardiser(channels, call, 3);
  auto gains = channels.table_of(call, 2), means_of_gz = channels.table(), means_of_g = means_of_gz;
  for (std::size_t i = 0; i < gains.size(); ++i) gains[i] *= standardiser.inverse_deviations[i];

  // In freeze mode the gradient of x needs no sums, so it is written in the same pass.
  const auto summing = [&](auto writes_x_grad) {
    return [&, grad, x, x_grad, writes_x_grad](Strip strip, auto lanes) TFGRADS_INLINE {
      const auto z_of = standardiser.at(strip.slot);
      const auto g_of = first(strip.slot);
      const Floats gain = load(&gains[strip.slot]);
      Floats sum_gz{}, sum_g{};
      along(
          strip,
          [&](Index i) TFGRADS_INLINE {
            const Floats z = z_of(load(x + i, lanes)), g = g_of(i, lanes, z);
            sum_gz += g * filled(z, lanes, Floats{});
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
  if (!call.size("is_training")) return channels.run<2>(summing(std::true_type()), finish, nullptr);

  channels.run<2>(summing(std::false_type()), finish,
                  [&, x, x_grad](Strip strip, auto lanes) TFGRADS_INLINE {
                    const auto z_of = standardiser.at(strip.slot);
                    const auto g_of = second(strip.slot);
                    const Floats gain = load(&gains[strip.slot]);
                    const Floats mean_gz = load(&means_of_gz[strip.slot]),
                                 mean_g = load(&means_of_g[strip.slot]);
                    along(strip, [&](Index i) TFGRADS_INLINE {
                      const Floats z = z_of(load(x + i, lanes));
                      x_grad.write(i, gain * ((g_of(i, lanes, z) - mean_g) - z * mean_gz), lanes);
                    });
                  });
}

template <class T>
auto as_stored(const T* grad) {
  return [=](Index) { return [=](Index i, auto lanes, Floats) { return load(grad + i, lanes); }; };
}

template <class T>
void batch_norm_backward(const Call& call) {
  const Channels channels(call);
  const auto grad = as_stored(call.input<T>(0, channels.elements()));
  backpropagate<T>(call, channels, grad, grad);
}

// Also takes the offset, and perhaps the activated output; without it, that is found from x. A
// fourth output, if there is one, gets the gradient of the side input.
template <class T>
void batch_norm_activated_backward(const Call& call) {
  const Channels channels(call);
  const T* grad = call.input<T>(0, channels.elements());
  // No comparison with NaN holds, so without a ceiling even an infinity passes.
  const float ceiling = std::isinf(call.number("ceiling")) ? kNaN : float(call.number("ceiling"));
  const auto passed = [=](Floats y, Index i, auto lanes) TFGRADS_INLINE {
    return Floats(Ints(load(grad + i, lanes)) & (y > 0) & ~(y >= ceiling));
  };
  if (call.inputs.size() < 8) {
    const auto scales = channels.table_of(call, 2), offsets = channels.table_of(call, 6);
    const auto from_x = [&, passed](Index slot) TFGRADS_INLINE {
      return [=, gamma = load(&scales[slot]), beta = load(&offsets[slot])](Index i, auto lanes,
                                                                           Floats z)
                 TFGRADS_INLINE { return passed(rounded<T>(z * gamma + beta), i, lanes); };
    };
    return backpropagate<T>(call, channels, from_x, from_x);
  }
  const T* y = call.input<T>(7, channels.elements());
  T* side_grad = call.outputs.size() > 3 ? call.output<T>(3, channels.elements()) : nullptr;
  if (call.size("is_training") && !side_grad)
    throw std::invalid_argument("training needs a fourth output");
  const auto from_y = [=](Index) {
    return [=](Index i, auto lanes, Floats) TFGRADS_INLINE {
      const Floats g = passed(load(y + i, lanes), i, lanes);
      if (side_grad) store(side_grad + i, g, lanes);
      return g;
    };
  };
  backpropagate<T>(call, channels, from_y, as_stored<T>(side_grad));
}

// grad, x, mean, its remainder, inverse deviation -> the gradients of scale and offset.
template <class T>
void batch_norm_sums(const Call& call) {
  const Channels channels(call);
  const T* grad = call.input<T>(0, channels.elements());
  const T* x = call.input<T>(1, channels.elements());
  float* totals[] = {call.output<float>(0, channels.count()),
                     call.output<float>(1, channels.count())};
  const Standardiser standardiser(channels, call, 2);
  channels.run<2>(
      [&, grad, x](Strip strip, auto lanes) TFGRADS_INLINE {
        const auto z = standardiser.at(strip.slot);
        Floats sum_gz{}, sum_g{};
        along(
            strip,
            [&](Index i) {
              const Floats g = load(grad + i, lanes);
              sum_gz += g * filled(z(load(x + i, lanes)), lanes, Floats{});
              sum_g += g;
            },
            grad, x);
        return std::array{Wide(sum_gz), Wide(sum_g)};
      },
      [&](Index c, std::array<double, 2> sums) {
        unrolled<2>([&](int k) { totals[k][c] = float(sums[k]); });
      },
      nullptr);
}

TFGRADS_KERNEL(batch_statistics);
TFGRADS_KERNEL(batch_norm);
TFGRADS_KERNEL(batch_norm_frozen);
TFGRADS_KERNEL(batch_norm_activated);
TFGRADS_KERNEL(batch_norm_sums);
TFGRADS_KERNEL(batch_norm_backward);
TFGRADS_KERNEL(batch_norm_activated_backward);

}  // namespace
}  // namespace tfgrads
