// Sparse softmax cross-entropy.
#include "exponential.h"
#include "rows.h"

namespace tfgrads {
namespace {

bool is_valid(Index label, Index classes) { return label >= 0 && label < classes; }

// Calls body(row, lanes) for a vector of rows at a time. Done row by row, the divisions and the
// logarithm would each stall the loop over the classes.
template <class Body>
void for_vectors_of_rows(const Call& call, Body body) {
  call.threads.split(call.size("rows"), 4, [=](Index begin, Index end) {
    for_vectors(end - begin, [=](Index i, auto lanes) { body(begin + i, lanes); });
  });
}

template <class T>
Wide sum_below(Floats top, const T* x, Index length) {
  Wide total;
  for (Index begin = 0; begin < length; begin += 8 * kLanes) {
    Floats block{};
    for_vectors(std::min<Index>(8 * kLanes, length - begin), [&](Index i, auto lanes) {
      block += filled(top - load(x + begin + i, lanes), lanes, Floats{});
    });
    total = total + Wide(block);
  }
  return total;
}

// logits, labels -> loss, largest logit, and the sums of exp(logit - largest) without the label's
// own term and with it. A fifth output, if there is one, gets the sum of largest - logit.
template <class T>
void cross_entropy(const Call& call) {
  const Index count = call.size("rows"), classes = call.size("columns");
  const T* logits = call.input<T>(0, count * classes);
  const auto* all_labels = call.input<std::int32_t>(1, count);
  float *losses = call.output<float>(0, count), *tops = call.output<float>(1, count);
  float *all_others = call.output<float>(2, count), *totals = call.output<float>(3, count);
  float* drops = call.outputs.size() > 4 ? call.output<float>(4, count) : nullptr;

  const auto sum_rows = [=](const auto rows) {
    const auto* x = rows.read(logits, 1);
    const Floats top = rows.largest_of(x);
    const RowExponential exp(top);
    if (drops) rows.write_each(drops, rows.total(sum_below(top, x, rows.length)));
    for (Index row = rows.begin(); row < rows.end(); ++row) {
      const Index label = all_labels[row];
      const bool valid = is_valid(label, classes);
      losses[row] = valid ? to_float(logits[row * classes + label]) : kNaN;  // For now.
      if (rows.kTransposed && valid) rows.slot(1)[label * kLanes + row - rows.begin()] = -kInfinity;
    }
    // A transposed row is a copy, in which the label is masked. Otherwise one group looks for it.
    constexpr Index kGroup = 4 * kLanes;
    const Index label = all_labels[rows.begin()];
    const bool looks = !rows.kTransposed && is_valid(label, classes);
    const Index from = looks ? label / kGroup * kGroup : 0;
    const Index to = looks ? std::min(classes, from + kGroup) : 0;
    const Index next = rows.kTransposed ? 0 : classes;
    Floats beside{};
    exp.along(x, from, to, [&](Index i, auto, Floats terms) TFGRADS_INLINE {
      prefetch(x, i + next);
      beside += lane_numbers() == int(label - i) ? Floats{} : terms;
    });
    const Wide sums = exp.sum(x, 0, from, next) + exp.sum(x, to, rows.length, next) + Wide(beside);
    rows.write_each(tops, top);
    rows.write_each(all_others, rows.total(sums));
  };
  for_rows(call, sum_rows, 256);
  for_vectors_of_rows(call, [=](Index row, auto lanes) {
    const Floats top = load(tops + row, lanes), at_label = load(losses + row, lanes);
    const RowExponential exp(top);
    const Floats others = load(all_others + row, lanes) / exp.at_top();
    const Floats gap = top - at_label, own = exp(at_label) / exp.at_top();
    store(losses + row, gap + log_one_plus(gap == 0 ? others : (others - 1) + own), lanes);
    store(all_others + row, others, lanes);
    store(totals + row, others + own, lanes);
  });
}

// logits, labels, largest, others, total, grad -> grad / total times exp(logit - largest), or at
// the label times -others.
template <class T>
void cross_entropy_backward(const Call& call) {
  const Index count = call.size("rows"), classes = call.size("columns");
  const T* logits = call.input<T>(0, count * classes);
  const auto* all_labels = call.input<std::int32_t>(1, count);
  const float *tops = call.input<float>(2, count), *others = call.input<float>(3, count);
  const float *totals = call.input<float>(4, count), *grads = call.input<float>(5, count);
  const Output output(call.output<T>(0, count * classes), count * classes);

  const Scratch scratch(2 * count);
  float *factors = scratch.data(), *at_labels = factors + count;
  for_vectors_of_rows(call, [=](Index row, auto lanes) {
    const Ints valid = Words(load(all_labels + row, lanes)) < std::uint32_t(classes);
    const Floats weight =
        valid ? load(grads + row, lanes) / load(totals + row, lanes) : splat(kNaN);
    store(factors + row, weight / RowExponential(load(tops + row, lanes)).at_top(), lanes);
    store(at_labels + row, -weight * load(others + row, lanes), lanes);
  });
  for_rows(
      call,
      [=](const auto rows) {
        const Output x_grad = output;  // A local copy stays in registers.
        const auto* x = rows.read(logits, 1);
        RowExponential exp(rows.read_each(tops));
        exp.rescale(rows.read_each(factors));
        const auto write = [&](Index i, auto lanes, Floats terms) TFGRADS_INLINE {
          prefetch(x, i + 512);
          rows.write(x_grad, i, terms, lanes);
        };
        const Index head = rows.unaligned(x_grad);
        exp.along(x, 0, head, write);
        exp.along(x, head, rows.length, write);
        for (Index row = rows.begin(); row < rows.end(); ++row) {
          const Index label = all_labels[row];
          if (is_valid(label, classes))
            x_grad.data()[row * classes + label] = from_float<T>(at_labels[row]);
          else if (grads[row] == 0)  // The caller has masked this row.
            std::fill_n(x_grad.data() + row * classes, classes, from_float<T>(0));
        }
      },
      std::max(48, 8 * kLanes), Order::kBackwards);
}

// logits, labels, largest, factor, floor, own -> factor times exp(logit - largest) plus floor, or
// at the label `own`. A row without a label is all `floor`.
template <class T>
void penalised_backward(const Call& call) {
  const Index count = call.size("rows"), classes = call.size("columns");
  const T* logits = call.input<T>(0, count * classes);
  const auto* labels = call.input<std::int32_t>(1, count);
  const float *tops = call.input<float>(2, count), *factors = call.input<float>(3, count);
  const float *floors = call.input<float>(4, count), *owns = call.input<float>(5, count);
  const Output output(call.output<T>(0, count * classes), count * classes);
  const auto write_rows = [=](const auto rows) {
    const Output x_grad = output;
    const Floats floor = rows.read_each(floors);
    RowExponential exp(rows.read_each(tops));
    exp.rescale(rows.read_each(factors) / exp.at_top());
    exp.along(rows.read(logits, 1), 0, rows.length,
              [&](Index i, auto lanes, Floats terms)
                  TFGRADS_INLINE { rows.write(x_grad, i, terms + floor, lanes); });
    for (Index row = rows.begin(); row < rows.end(); ++row) {
      T* grad = x_grad.data() + row * classes;
      if (is_valid(labels[row], classes))
        grad[labels[row]] = from_float<T>(owns[row]);
      else
        std::fill_n(grad, classes, from_float<T>(floors[row]));
    }
  };
  for_rows(call, write_rows, 48, Order::kBackwards);
}

TFGRADS_KERNEL(penalised_backward);
TFGRADS_KERNEL(cross_entropy);
TFGRADS_KERNEL(cross_entropy_backward);

}  // namespace
}  // namespace tfgrads
