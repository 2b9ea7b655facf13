// Local response normalisation, for beta 0.5 or 0.75.
#include "buffers.h"

namespace tfgrads {
namespace {

// Some pixels' channels, with zeros between the pixels so that windows need no bounds.
class Windows {
 public:
  Windows(Index pixels, Index channels, Index radius)
      : radius_(radius),
        stride_(ceil_div(channels + radius, kLanes) * kLanes),
        values_((pixels + 2) * stride_) {}

  void set(Index pixel, Index channel, Floats v) {
    store(&values_[(pixel + 1) * stride_ + channel], v);
  }

  // Each window's sum without its centre.
  TFGRADS_INLINE Floats neighbours(Index pixel, Index channel) const {
    const float* centre = &values_[(pixel + 1) * stride_ + channel];
    Floats total{};
    for (Index k = radius_; k > 0; --k) total += load(centre - k) + load(centre + k);
    return total;
  }

 private:
  Index radius_, stride_;
  std::vector<float> values_;
};

// The terms of norm = bias + alpha * (sum of squares), for a block of pixels. A pixel with a huge
// channel is scaled by a power of two, so that its squares cannot overflow.
class Norms {
 public:
  explicit Norms(const Call& call)
      : channels(call.size("channels")),
        block(ceil_div(2048, channels)),
        bias(call.number("bias")),
        alpha(call.number("alpha")),
        beta(call.number("beta")),
        scales(block),
        squares(block, channels, call.size("radius")) {}

  template <class T>
  void read(const T* x, Index pixels) {
    for (Index p = 0; p < pixels; ++p, x += channels) {
      const auto square = [&](float scale) TFGRADS_INLINE {
        Floats most{};
        for_vectors(channels, [&](Index c, auto lanes) TFGRADS_INLINE {
          const Floats v = load(x + c, lanes) * scale;
          squares.set(p, c, v * v);
          most = max(v * v, most);
        });
        scales[p] = scale;
        return true_lanes(most > 0x1p96f);
      };
      if (square(1)) square(0x1p-48f);
    }
  }

  struct Terms {
    Floats own, rest, inverse;  // alpha x^2; the bias and the neighbours; 1 / (own + rest).
    Floats root, extra;         // norm^-beta is their product, but may itself be out of range.
  };

  TFGRADS_INLINE Terms at(Index pixel, Index channel, Floats x) const {
    const float scale = scales[pixel];
    const Floats own = alpha * ((x * scale) * (x * scale));
    const Floats rest = bias * scale * scale + alpha * squares.neighbours(pixel, channel);
    const Floats inverse = 1 / (own + rest), root = square_root(inverse) * scale;
    return {own, rest, inverse, root, beta == 0.5f ? splat(1) : square_root(root)};
  }

  // Calls body(pixel, channel, offset in the array, lanes) over the block that starts at `first`.
  template <class Body>
  TFGRADS_INLINE void each(Index first, Index pixels, Body body) const {
    for (Index p = 0; p < pixels; ++p) {
      for_vectors(channels, [&](Index c, auto lanes)
                                TFGRADS_INLINE { body(p, c, (first + p) * channels + c, lanes); });
    }
  }

  const Index channels, block;
  const float bias, alpha, beta;
  std::vector<float> scales;
  Windows squares;
};

// x -> y.
template <class T>
void lrn(const Call& call) {
  const Index elements = call.size("pixels") * call.size("channels");
  const T* x = call.input<T>(0, elements);
  T* y = call.output<T>(0, elements);
  call.threads.split(
      call.size("pixels"), call.size("channels"), [=, &call](Index begin, Index end) {
        Norms norms(call);
        for (Index first = begin; first < end; first += norms.block) {
          const Index pixels = std::min(norms.block, end - first);
          norms.read(x + first * norms.channels, pixels);
          norms.each(first, pixels, [&](Index p, Index c, Index i, auto lanes) TFGRADS_INLINE {
            prefetch(x, i + 2048);
            const Floats v = load(x + i, lanes);
            const auto terms = norms.at(p, c, v);
            store(y + i, v * terms.root * terms.extra, lanes);
          });
        }
      });
}

// grad, x -> the gradient of x.
template <class T>
void lrn_backward(const Call& call) {
  const Index elements = call.size("pixels") * call.size("channels");
  const T *grad = call.input<T>(0, elements), *x = call.input<T>(1, elements);
  T* x_grad = call.output<T>(0, elements);
  call.threads.split(
      call.size("pixels"), call.size("channels"), [=, &call](Index begin, Index end) {
        Norms norms(call);
        Windows pulls(norms.block, norms.channels, call.size("radius"));
        const Scratch direct(norms.block * norms.channels);
        for (Index first = begin; first < end; first += norms.block) {
          const Index pixels = std::min(norms.block, end - first), start = first * norms.channels;
          norms.read(x + start, pixels);
          norms.each(first, pixels, [&](Index p, Index c, Index i, auto lanes) TFGRADS_INLINE {
            prefetch(x, i + 2048), prefetch(grad, i + 2048);
            const Floats v = load(x + i, lanes);
            const auto t = norms.at(p, c, v);
            const Floats damped = load(grad + i, lanes) * t.root * t.extra;
            store(direct.data() + (i - start),
                  damped * ((t.rest + (1 - 2 * norms.beta) * t.own) * t.inverse));
            pulls.set(p, c, filled(damped * v * t.inverse, lanes, Floats{}));
          });
          norms.each(first, pixels, [&](Index p, Index c, Index i, auto lanes) TFGRADS_INLINE {
            const float scale = norms.scales[p];
            const Floats through_neighbours =
                load(x + i, lanes) * (scale * scale) * pulls.neighbours(p, c);
            const Floats own = load(direct.data() + (i - start));
            store(x_grad + i, own - 2 * norms.alpha * norms.beta * through_neighbours, lanes);
          });
        }
      });
}

TFGRADS_KERNEL(lrn);
TFGRADS_KERNEL(lrn_backward);

}  // namespace
}  // namespace tfgrads
