// Softmax, log-softmax and dense cross-entropy. Sizes: rows, classes.
#include "exponential.h"

namespace tfgrads {
namespace {

constexpr float kDominant = 0.6f;  // Above this probability, 1 - p starts to cancel.

// Sums term(i, lanes) along a row, in blocks that are added in double.
template <class Term>
TFGRADS_INLINE inline double row_sum(Index n, Term term) {
  Wide total;
  Index i = 0;
  for (; i + 8 * kLanes <= n; i += 8 * kLanes) {
    Floats block{};
    unrolled<8>([&](int k) TFGRADS_INLINE { block += term(i + k * kLanes, Full{}); });
    total = total + Wide(block);
  }
  Floats rest{};
  for_vectors(n - i, [&](Index j, auto lanes)
                         TFGRADS_INLINE { rest += filled(term(i + j, lanes), lanes, Floats{}); });
  return (total + Wide(rest)).sum();
}

// One row's softmax: p[i] = terms[i] * scale.
struct Softmax {
  template <class T>
  Softmax(const T* x, Index n, float* terms) : terms(terms), top(row_largest(x, n)) {
    const RowExponential exp(splat(top));
    const Floats tops = splat(std::isinf(top) ? kNaN : top);
    Wide others;
    Ints ties{};
    for (Index begin = 0; begin < n; begin += 16 * kLanes) {
      Floats block{};
      exp.along(x, begin, std::min(n, begin + 16 * kLanes),
                [&](Index i, auto lanes, Floats e) TFGRADS_INLINE {
                  prefetch(x, i + n);
                  const Ints is_top = filled(load(x + i, lanes), lanes, splat(kNaN)) == tops;
                  store(terms + i, e);
                  block += is_top ? Floats{} : e;
                  ties -= is_top;
                });
      others = others + Wide(block);
    }
    const double at_top = exp.at_top()[0];
    const double rest = others.sum() / at_top + (sum(__builtin_convertvector(ties, Floats)) - 1);
    excess = float(rest);
    scale = float(1 / ((1 + rest) * at_top));
  }

  Floats p(Index i) const { return load(terms + i) * scale; }

  const float* terms;
  float top, excess, scale;  // `excess` is the sum of exp(x - top), less the 1 of the top itself.
};

// Calls body(offset of the row, row, room for a row of floats) for each row.
template <class Body>
void for_rows(const Call& call, Body body) {
  const Index n = call.size(1);
  call.threads.split(call.size(0), n, [&](Index begin, Index end) {
    const Scratch terms(n);
    for (Index row = begin; row < end; ++row) body(row * n, row, terms.data());
  });
}

// logits -> p.
template <class T>
void softmax(const Call& call) {
  const Index n = call.size(1), elements = call.size(0) * n;
  const T* x = call.input<T>(0, elements);
  const Output y(call.output<T>(0, elements), elements);
  for_rows(call, [=](Index at, Index, float* terms) {
    const Softmax row(x + at, n, terms);
    for_vectors(n, [=](Index i, auto lanes) { y.write(at + i, row.p(i), lanes); });
  });
}

// grad, p -> p (grad - sum of p grad), with grad measured from its value at a dominant class.
template <class T>
void softmax_backward(const Call& call) {
  const Index n = call.size(1), elements = call.size(0) * n;
  const T *grads = call.input<T>(0, elements), *ps = call.input<T>(1, elements);
  const Output x_grad(call.output<T>(0, elements), elements);
  for_rows(call, [=](Index at, Index, float*) {
    const T *g = grads + at, *p = ps + at;
    Floats at_dominant{};
    float mean = float(row_sum(n, [&](Index i, auto lanes) TFGRADS_INLINE {
      const Floats share = load(p + i, lanes), grad = load(g + i, lanes);
      at_dominant += share > kDominant ? grad : Floats{};
      return share * grad;
    }));
    const float origin = sum(at_dominant);
    const auto moved = [=](Index i, auto lanes) { return load(g + i, lanes) - origin; };
    if (origin != 0) {
      mean = float(
          row_sum(n, [=](Index i, auto lanes) { return load(p + i, lanes) * moved(i, lanes); }));
    }
    for_vectors(n, [=](Index i, auto lanes) {
      prefetch(g, i + n), prefetch(p, i + n);
      x_grad.write(at + i, load(p + i, lanes) * (moved(i, lanes) - mean), lanes);
    });
  });
}

// logits -> log p.
template <class T>
void log_softmax(const Call& call) {
  const Index n = call.size(1), elements = call.size(0) * n;
  const T* x = call.input<T>(0, elements);
  const Output y(call.output<T>(0, elements), elements);
  for_rows(call, [=](Index at, Index, float* terms) {
    const Softmax row(x + at, n, terms);
    const float log_total = std::log1p(row.excess);
    for_vectors(n, [=](Index i, auto lanes) {
      y.write(at + i, (load(x + at + i, lanes) - row.top) - log_total, lanes);
    });
  });
}

// grad, logits -> grad - p times the sum of grad. A row sums to zero, which gives a dominant class
// its entry.
template <class T>
void log_softmax_backward(const Call& call) {
  const Index n = call.size(1), elements = call.size(0) * n;
  const T *grads = call.input<T>(0, elements), *x = call.input<T>(1, elements);
  const Output x_grad(call.output<T>(0, elements), elements);
  for_rows(call, [=](Index at, Index, float* terms) {
    const T* g = grads + at;
    const Softmax row(x + at, n, terms);
    const float total = float(row_sum(n, [=](Index i, auto lanes) { return load(g + i, lanes); }));
    const auto unless_dominant = [=](Index i, auto lanes, float otherwise) TFGRADS_INLINE {
      const Floats p = row.p(i);
      return p > kDominant ? splat(otherwise) : load(g + i, lanes) - p * total;
    };
    const float others =
        row.excess < 1 ? float(row_sum(
                             n, [=](Index i, auto lanes) { return unless_dominant(i, lanes, 0); }))
                       : 0;
    for_vectors(n, [=](Index i, auto lanes) {
      prefetch(g, i + n);
      x_grad.write(at + i, unless_dominant(i, lanes, -others), lanes);
    });
  });
}

// logits, labels -> loss, p - labels.
template <class T>
void dense_cross_entropy(const Call& call) {
  const Index n = call.size(1), elements = call.size(0) * n;
  const T *x = call.input<T>(0, elements), *labels = call.input<T>(1, elements);
  T* losses = call.output<T>(0, call.size(0));
  const Output backprop(call.output<T>(1, elements), elements);
  for_rows(call, [=](Index at, Index index, float* terms) {
    const Softmax row(x + at, n, terms);
    const float log_total = std::log1p(row.excess), others = row.excess / (1 + row.excess);
    losses[index] = from_float<T>(float(row_sum(n, [=](Index i, auto lanes) TFGRADS_INLINE {
      prefetch(labels, at + i + n);
      const Floats p = row.p(i), target = load(labels + at + i, lanes);
      backprop.write(at + i, p > kDominant ? (1 - target) - others : p - target, lanes);
      const Floats surprise = (row.top - load(x + at + i, lanes)) + log_total;
      return (target == 0) & (surprise == kInfinity) ? Floats{} : target * surprise;
    })));
  });
}

TFGRADS_KERNEL(softmax);
TFGRADS_KERNEL(softmax_backward);
TFGRADS_KERNEL(log_softmax);
TFGRADS_KERNEL(log_softmax_backward);
TFGRADS_KERNEL(dense_cross_entropy);

}  // namespace
}  // namespace tfgrads
