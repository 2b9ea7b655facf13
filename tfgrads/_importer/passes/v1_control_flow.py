"""Rebuilds TensorFlow 1's control flow as the `While`, `If` and `Case` of TensorFlow 2.

There a loop is a cycle between `Enter` and `Exit` ops, and a branch is whatever lies between a
`Switch`, which sends its input to just one output, and a `Merge`. Only the outermost level is
rebuilt here. The bodies that come of it get their turn when they are built.
"""

import collections
import dataclasses
from collections.abc import Callable, Iterable, Sequence

import numpy as np

from tfgrads._importer.graph.nodes import (
    Body,
    Op,
    check_depth,
    dependencies,
    flat,
    position,
    post_order,
    producer,
    through_identities,
    with_ops,
)

OPS = ("Switch", "_SwitchN", "Merge", "Enter", "Exit", "NextIteration", "LoopCond")
_Conditions = frozenset[tuple[str, int]]  # Predicates, each with the output that it must select.


def functional(body: Body) -> Body:
    ops = _ordered(body)
    if any(kind(op) == "Enter" for op in ops):
        ops = _ordered(body := _with_loops(body, ops))
    return _Branches(body, ops).rebuilt() if any(kind(op) == "Merge" for op in ops) else body


def kind(op: Op) -> str:
    """Some ops have a twin that passes a reference variable on."""
    return op.type.removeprefix("Ref")


def _ordered(body: Body) -> list[Op]:
    """Each op comes after its inputs, but for the edge that closes a loop."""
    given, roots = frozenset(body.inputs), body.roots

    def before(name: str) -> list[str]:
        names = dependencies(op := body.op(name), given)
        if kind(op) != "Merge":
            return names
        closing = [x for x in names if kind(body.op(x)) == "NextIteration"]
        roots.extend(closing)
        return [x for x in names if x not in closing]

    ops = map(body.op, post_order(roots, before))
    return [op for op in ops if not (op.types and given.issuperset(op.outputs))]


def _identity(op: Op, sources: list[str], controls: Sequence[str] = ()) -> Op:
    """Takes the place of `op`, so that those who read it need not change."""
    if len(sources) == 1:
        return Op(op.name, "Identity", sources, op.types[:1], controls=controls)
    return Op(op.name, "IdentityN", [sources], op.types, controls=controls)


def _unique(items: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(items))


def _with_loops(body: Body, ops: Sequence[Op]) -> Body:
    given, members = frozenset(body.inputs), collections.defaultdict(list)
    within: dict[str, tuple[bytes, ...]] = {}  # The loops that each op's outputs lie in.
    outermost = set()
    for op in ops:
        loops = max((within.get(x, ()) for x in dependencies(op, given)), key=len, default=())
        if kind(op) == "Enter":
            loops = (*loops, op.attrs["frame_name"])
            check_depth(len(loops))
        if loops:
            members[loops[0]].append(op)
        if len(loops) == 1:
            outermost.add(op.name)
        within[op.name] = loops[:-1] if kind(op) == "Exit" else loops
    added = [
        new
        for inside in members.values()
        for new in _loop(body.op, [op for op in inside if op.name in outermost])
    ]
    targets = [name for name in body.targets if not within.get(name)]
    return Body(body.inputs, body.outputs, with_ops(body.op, added), targets)


def _loop(find: Callable[[str], Op], ops: Sequence[Op]) -> list[Op]:
    """A `While`, and what stands for each `Exit`. `ops` leaves out those of inner loops."""
    enters, exits, tests = (
        [op for op in ops if kind(op) == k] for k in ("Enter", "Exit", "LoopCond")
    )
    malformed = [dataclasses.replace(op, problem="a malformed loop") for op in exits]
    if len(tests) != 1:
        return malformed
    (test,) = tests
    inputs, outputs = [op.outputs[0] for op in enters], [op.outputs[0] for op in enters]
    index = {x: i for i, x in enumerate(inputs)}
    inner = [Op(op.name, "Placeholder", [], op.types) for op in enters]
    for op in ops:
        if kind(op) == "NextIteration":
            inner.append(_identity(op, [op.inputs[0]], op.controls))
        elif kind(op) == "Switch" and op.inputs[1] == test.outputs[0]:
            inner.append(_identity(op, [op.inputs[0]] * 2, op.controls))
        elif kind(op) == "Merge":
            later = [x for x in op.inputs[0] if kind(find(producer(x))) == "NextIteration"]
            first = [index[x] for x in op.inputs[0] if x in index]
            if later and len(first) == len(later) == 1:
                inner.append(_identity(op, [inputs[first[0]]]))
                outputs[first[0]], index[op.outputs[0]] = later[0], first[0]

    name = f"{test.name} (loop)"
    cond = Body(
        inputs,
        test.outputs,
        with_ops(find, [*inner, _identity(test, [*test.inputs], test.controls)]),
    )
    body = Body(inputs, outputs, with_ops(find, [*inner, Op(test.name, "NoOp", [], [])]))
    rebuilt = [
        Op(
            name,
            "While",
            [[op.inputs[0] for op in enters]],
            [op.types[0] for op in enters],
            {"cond": cond, "body": body},
            _unique(x for op in enters for x in op.controls),
        )
    ]
    for op in exits:
        switch = find(producer(through_identities(find, op.inputs[0])))
        source = kind(switch) == "Switch" and through_identities(find, switch.inputs[0])
        if source not in index:
            return malformed
        rebuilt.append(_identity(op, [f"{name}:{index[str(source)]}"]))
    return rebuilt


class _Branches:
    """Finds under which conditions each op runs, and which ops make up one `tf.cond`."""

    def __init__(self, body: Body, ops: Sequence[Op]) -> None:
        self.body, self.given = body, frozenset(body.inputs)
        self.conditions: dict[str, _Conditions] = collections.defaultdict(frozenset)
        self.predicates: dict[str, str] = {}  # Of each Switch.
        self.merges: dict[str, tuple[str, dict[int, int]]] = {}  # And each branch's input.
        self.added: list[Op] = []
        self._parents: dict[str, str] = {}  # A forest that joins the ops of one `tf.cond`.
        for op in ops:
            self._visit(op)

    def rebuilt(self) -> Body:
        groups = collections.defaultdict(list)
        for name, (predicate, _) in self.merges.items():
            if not self.conditions[name]:
                groups[self._root(name), predicate].append(self.body.op(name))
        for (_, predicate), merges in groups.items():
            self._add_case(predicate, merges)
        targets = [name for name in self.body.targets if not self.conditions[name]]
        return Body(
            self.body.inputs, self.body.outputs, with_ops(self.body.op, self.added), targets
        )

    def _of_tensor(self, tensor: str) -> _Conditions:
        name = producer(tensor)
        if tensor in self.given:
            return frozenset()
        if name in self.predicates:
            return self.conditions[name] | {(self.predicates[name], position(tensor))}
        return self.conditions[name]

    def _visit(self, op: Op) -> None:
        each = [*map(self._of_tensor, flat(op.inputs))]
        if kind(op) == "Merge":
            self.conditions[op.name] = self._merged(op, each)
        else:
            controls = (self.conditions[name] for name in op.controls)
            self.conditions[op.name] = frozenset().union(*each, *controls)
        if kind(op) in ("Switch", "_SwitchN"):
            check_depth(len(self.conditions[op.name]))
            self.predicates[op.name] = through_identities(self.body.op, op.inputs[1], self.given)
        # What a Switch or a constant hands on costs nothing to repeat, so it joins no two ops.
        inside = [
            x for x in dependencies(op, self.given) if self.conditions[x] and x in self._parents
        ]
        if inside or op.type not in (
            "Const",
            "Identity",
            "NoOp",
            "Switch",
            "RefSwitch",
            "_SwitchN",
        ):
            self._parents[op.name] = op.name
            self._parents |= dict.fromkeys([*map(self._root, inside)], op.name)

    def _merged(self, op: Op, each: Sequence[_Conditions]) -> _Conditions:
        every = frozenset().union(*each)
        for predicate in sorted({predicate for predicate, _ in every}):
            sides = [dict(conditions).get(predicate, -1) for conditions in each]
            if sorted(sides) == list(range(len(each))) and len(each) > 1:
                self.merges[op.name] = predicate, {side: i for i, side in enumerate(sides)}
                return frozenset(condition for condition in every if condition[0] != predicate)
        if len(set(each)) == 1:  # All its inputs arrive together, and it takes the first.
            index = _index(op, 0)
            self.added += [index, _identity(op, [op.inputs[0][0], *index.outputs], op.controls)]
        return every

    def _root(self, name: str) -> str:
        while (parent := self._parents[name]) != name:
            self._parents[name] = name = self._parents[parent]
        return name

    def _add_case(self, predicate: str, merges: Sequence[Op]) -> None:
        inputs: list[str] = []
        controls = [x for op in merges for x in op.controls if not self.conditions[x]]
        branches = []
        for side in range(len(merges[0].inputs[0])):
            chosen = [self.merges[op.name][1].get(side, -1) for op in merges]
            indices = [*map(_index, merges, chosen)]
            outputs = [
                y
                for op, i, index in zip(merges, chosen, indices)
                for y in (op.inputs[0][i], *index.outputs)
            ]
            ops = self._branch(predicate, outputs[::2], inputs, controls)
            branches.append((outputs, with_ops(self.body.op, [*ops, *indices])))
        inputs, name = _unique(inputs), f"{merges[0].name} (branches)"
        bodies = [Body(inputs, outputs, find) for outputs, find in branches]
        types = [output for op in merges for output in op.types]
        self.added.append(
            Op(name, "Case", [predicate, inputs], types, {"branches": bodies}, _unique(controls))
        )
        for i, op in enumerate(merges):
            self.added.append(_identity(op, [f"{name}:{2 * i}", f"{name}:{2 * i + 1}"]))

    def _branch(
        self, predicate: str, outputs: Sequence[str], inputs: list[str], controls: list[str]
    ) -> list[Op]:
        """The ops of a branch. What they need from outside is added to `inputs` and `controls`."""
        ops = []

        def before(name: str) -> list[str]:
            op = self.body.op(name)
            if self.predicates.get(name) == predicate:
                outer = [] if op.inputs[1] in self.given else [producer(op.inputs[1])]
                op = _identity(op, [op.inputs[0]] * len(op.types), [*op.controls, *outer])
            inner = [x for x in op.controls if self.conditions[x]]
            controls.extend(x for x in op.controls if not self.conditions[x])
            inputs.extend(x for x in flat(op.inputs) if not self._of_tensor(x))
            ops.append(dataclasses.replace(op, controls=inner))
            return [*(producer(x) for x in flat(op.inputs) if self._of_tensor(x)), *inner]

        collections.deque(post_order(map(producer, outputs), before), 0)
        return ops


def _index(merge: Op, value: int) -> Op:
    """A `Merge` also says which of its inputs arrived."""
    return Op(f"{merge.name} (index)", "Const", [], ["int32"], {"value": np.array(value, np.int32)})
