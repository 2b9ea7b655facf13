// Softmax, log-softmax and dense cross-entropy.
#include "exponential.h"
#include "rows.h"

namespace tfgrads {
namespace {

constexpr float kDominant = 0.6f;  // Above this probability, 1 - p starts to cancel.

// The softmax of some rows. It keeps their exponentials in slot 0.
struct Softmax {
  template <class Rows, class T>
  TFGRADS_INLINE Softmax(const Rows& rows, const T* x)
      : terms(rows.slot(0)), top(rows.largest_of(x)) {
    const RowExponential exp(top);
    const Floats at_top = exp.at_top();
    const Index length = rows.length;
    Wide others;
    Ints ties{};
    for (Index begin = 0; begin < length; begin += 16 * kLanes) {
      Floats block{};
      exp.along(x, begin, std::min(length, begin + 16 * kLanes),
                [&](Index i, auto lanes, Floats e) TFGRADS_INLINE {
                  prefetch(x, i + length);
                  const Ints is_top = filled(load(x + i, lanes), lanes, splat(kNaN)) == top;
                  store(terms + i, e);
                  block += is_top ? Floats{} : e;
                  ties -= is_top;
                });
      others = others + Wide(block);
    }
    const Floats tied = rows.total(__builtin_convertvector(ties, Floats));
    excess = rows.total(others) / at_top + (tied - 1);  // NaN if the top is not finite.
    scale = 1 / ((1 + excess) * at_top);
  }

  Floats p(Index i) const { return load(terms + i) * scale; }

  float* terms;
  Floats top, excess, scale;  // `excess` is the sum of exp(x - top), less the 1 of the top itself.
};

Index elements(const Call& call) { return call.size("rows") * call.size("columns"); }

template <class T>
const T* matrix(const Call& call, int i) {
  return call.input<T>(i, elements(call));
}

template <class T>
Output<T> result(const Call& call, int i) {
  return {call.output<T>(i, elements(call)), elements(call)};
}

// logits -> p.
template <class T>
void softmax(const Call& call) {
  for_rows(call, [logits = matrix<T>(call, 0), y = result<T>(call, 0)](const auto rows) {
    const Softmax softmax(rows, rows.read(logits, 1));
    for_vectors(rows.length,
                [=](Index i, auto lanes) TFGRADS_INLINE { rows.write(y, i, softmax.p(i), lanes); });
  });
}

// grad, p -> p (grad - sum of p grad), with grad measured from its value at a dominant class.
template <class T>
void softmax_backward(const Call& call) {
  const T *grads = matrix<T>(call, 0), *probabilities = matrix<T>(call, 1);
  for_rows(call, [=, x_grad = result<T>(call, 0)](const auto rows) {
    const auto *g = rows.read(grads, 1), *p = rows.read(probabilities, 2);
    Floats at_dominant{};
    Floats mean = rows.sum_of([&](Index i, auto lanes) TFGRADS_INLINE {
      const Floats share = load(p + i, lanes), grad = load(g + i, lanes);
      at_dominant += share > kDominant ? grad : Floats{};
      return share * grad;
    });
    const Floats origin = rows.total(at_dominant);
    const auto moved = [=](Index i, auto lanes) { return load(g + i, lanes) - origin; };
    if (true_lanes(origin != 0)) {
      mean = rows.sum_of([=](Index i, auto lanes) { return load(p + i, lanes) * moved(i, lanes); });
    }
    for_vectors(rows.length, [=](Index i, auto lanes) TFGRADS_INLINE {
      prefetch(g, i + rows.length), prefetch(p, i + rows.length);
      rows.write(x_grad, i, load(p + i, lanes) * (moved(i, lanes) - mean), lanes);
    });
  });
}

// logits -> log p.
template <class T>
void log_softmax(const Call& call) {
  for_rows(call, [logits = matrix<T>(call, 0), y = result<T>(call, 0)](const auto rows) {
    const auto* x = rows.read(logits, 1);
    const Softmax softmax(rows, x);
    const Floats top = softmax.top, log_total = log_one_plus(softmax.excess);
    for_vectors(rows.length, [=](Index i, auto lanes) TFGRADS_INLINE {
      rows.write(y, i, (load(x + i, lanes) - top) - log_total, lanes);
    });
  });
}

// grad, logits -> grad - p times the sum of grad. A row sums to zero, which gives a dominant class
// its entry.
template <class T>
void log_softmax_backward(const Call& call) {
  const T *grads = matrix<T>(call, 0), *logits = matrix<T>(call, 1);
  for_rows(call, [=, x_grad = result<T>(call, 0)](const auto rows) {
    const auto* g = rows.read(grads, 1);
    const Floats total = rows.sum_of([=](Index i, auto lanes) { return load(g + i, lanes); });
    const Softmax softmax(rows, rows.read(logits, 2));
    const auto unless_dominant = [=](Index i, auto lanes, Floats otherwise) TFGRADS_INLINE {
      const Floats p = softmax.p(i);
      return p > kDominant ? otherwise : load(g + i, lanes) - p * total;
    };
    Floats others{};
    if (true_lanes(softmax.excess < 1)) {
      others =
          rows.sum_of([=](Index i, auto lanes) { return unless_dominant(i, lanes, Floats{}); });
    }
    for_vectors(rows.length, [=](Index i, auto lanes) TFGRADS_INLINE {
      prefetch(g, i + rows.length);
      rows.write(x_grad, i, unless_dominant(i, lanes, -others), lanes);
    });
  });
}

// logits, labels -> loss, p - labels.
template <class T>
void dense_cross_entropy(const Call& call) {
  const T *logits = matrix<T>(call, 0), *all_labels = matrix<T>(call, 1);
  T* losses = call.output<T>(0, call.size("rows"));
  for_rows(call, [=, backprop = result<T>(call, 1)](const auto rows) {
    const auto *x = rows.read(logits, 1), *labels = rows.read(all_labels, 2);
    const Softmax softmax(rows, x);
    const Floats log_total = log_one_plus(softmax.excess),
                 others = softmax.excess / (1 + softmax.excess);
    rows.write_each(losses, rows.sum_of([=](Index i, auto lanes) TFGRADS_INLINE {
      prefetch(labels, i + rows.length);
      const Floats p = softmax.p(i), target = load(labels + i, lanes);
      rows.write(backprop, i, p > kDominant ? (1 - target) - others : p - target, lanes);
      const Floats surprise = (softmax.top - load(x + i, lanes)) + log_total;
      return (target == 0) & (surprise == kInfinity) ? Floats{} : target * surprise;
    }));
  });
}

TFGRADS_KERNEL(softmax);
TFGRADS_KERNEL(softmax_backward);
TFGRADS_KERNEL(log_softmax);
TFGRADS_KERNEL(log_softmax_backward);
TFGRADS_KERNEL(dense_cross_entropy);

}  // namespace
}  // namespace tfgrads
