"""Writes, builds and reads in any order, beside NumPy, which computes everything at once."""

import numpy as np
import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    Bundle,
    RuleBasedStateMachine,
    consumes,
    initialize,
    rule,
    run_state_machine_as_test,
)
from images import assert_same, noise

import pixfuse as pf

SHAPE = (4, 6)
STALE = "a tensor was changed in place"


def clipped(values):
    return np.clip(values, 0, 255).astype(np.uint8)


# Ours, then NumPy's on int64.
OPERATIONS = {
    "add": (pf.add, np.add),
    "max": (pf.max, np.maximum),
    "absdiff": (pf.absdiff, lambda a, b: abs(a - b)),
    "xor_turned": (lambda a, b: pf.Expr(a)[::-1] ^ b, lambda a, b: a[::-1] ^ b),
    "less_the_least": (lambda a, b: pf.Expr(a) - pf.Expr(b).min(), lambda a, b: a - b.min()),
    "fused": (pf.fuse(lambda a, b: (a >> 1) + (b >> 1)), lambda a, b: (a >> 1) + (b >> 1)),
}
operations, seeds, offsets = st.sampled_from(list(OPERATIONS)), st.integers(0, 9), st.integers(0, 2)


class Thing:
    """An array, tensor, Mat or expression, with the pixels that it must have."""

    def __init__(self, real, model, reads_tensor=False):
        self.real, self.model, self.reads_tensor = real, model, reads_tensor

    def __repr__(self):
        return type(self.real).__name__


def applied(name, a, b):
    return clipped(OPERATIONS[name][1](a.model.astype(np.int64), b.model.astype(np.int64)))


class Machine(RuleBasedStateMachine):
    wholes, stores, values = Bundle("wholes"), Bundle("stores"), Bundle("values")
    operands = st.one_of(stores, values)

    def __init__(self, kinds):
        super().__init__()
        self.kinds = kinds

    def attempt(self, call, *things):
        """False if it gave the stated error, which only an expression of a tensor may."""
        try:
            call()
        except pf.ArgumentError as error:
            assert STALE in str(error)
            assert any(each.reads_tensor and type(each.real) is pf.Expr for each in things)
            return False
        return True

    @initialize(target=wholes, kind=st.integers(0, 5))
    def first_whole(self, kind):
        return self.whole(kind, 0)

    @rule(target=wholes, kind=st.integers(0, 5), seed=seeds)
    def whole(self, kind, seed):
        name = list(self.kinds)[kind % len(self.kinds)]
        model = noise((SHAPE[0] + 2, SHAPE[1] + 2), np.uint8, seed, 99)
        return Thing(self.kinds[name](model.copy()), model, name == "tensor")

    @rule(target=stores, whole=wholes, y=offsets, x=offsets)
    def view(self, whole, y, x):
        key = np.s_[y : y + SHAPE[0], x : x + SHAPE[1]]
        return Thing(whole.real[key], whole.model[key], whole.reads_tensor)

    @rule(target=stores, store=stores)
    def share(self, store):
        is_lendable = isinstance(store.real, pf.Mat) and store.real.memory == "pinned"
        return Thing(
            store.real.numpy() if is_lendable else pf.asmat(store.real), store.model, store.reads_tensor
        )

    @rule(store=st.one_of(wholes, stores), level=st.integers(0, 99))
    def refill(self, store, level):
        store.real[1:] = store.model[1:] = level

    @rule(target=values, name=operations, a=operands, b=operands)
    def build(self, name, a, b):
        built = Thing(None, applied(name, a, b), a.reads_tensor or b.reads_tensor)
        if not self.attempt(lambda: setattr(built, "real", OPERATIONS[name][0](a.real, b.real)), a, b):
            built.real = pf.Expr(built.model.copy())
        return built

    @rule(name=st.sampled_from(["add", "max", "absdiff"]), a=operands, b=operands, store=stores)
    def write_with_out(self, name, a, b, store):
        if self.attempt(lambda: OPERATIONS[name][0](a.real, b.real, out=store.real), a, b):
            store.model[...] = applied(name, a, b)

    @rule(value=operands, store=stores)
    def assign(self, value, store):
        if self.attempt(lambda: pf.eval(value.real, store.real), value):
            store.model[...] = value.model.copy()

    @rule(value=values, store=stores)
    def update(self, value, store):
        def add_in_place():
            store.real += value.real

        if self.attempt(add_in_place, value):
            store.model[...] = applied("add", store, value)

    @rule(target=stores, value=values)
    def evaluate(self, value):
        result = Thing(None, value.model.copy())
        if not self.attempt(lambda: setattr(result, "real", pf.eval(value.real)), value):
            result.real = pf.eval(result.model)
        return result

    @rule(thing=st.one_of(operands, consumes(values)))
    def read(self, thing):
        value = thing.real if isinstance(thing.real, pf.Expr) else pf.Expr(thing.real)
        self.attempt(lambda: assert_same(value, thing.model), thing)


@pytest.mark.parametrize("with_tensors", [False, True])
def test_no_order_of_calls_gives_another_value(request, device, with_tensors):
    kinds = {
        "array": np.asarray,
        "mat": pf.eval,
        "pinned": lambda model: pf.eval(model, pf.empty(model.shape, model.dtype, memory="pinned")),
    }
    if with_tensors:
        kinds["tensor"] = request.getfixturevalue("tensor_of")
    # Each new shape of expression is a kernel to compile on a GPU.
    examples = settings().max_examples * (4 if device == "cpu" else 1)
    run_state_machine_as_test(
        lambda: Machine(kinds), settings=settings(max_examples=examples, stateful_step_count=40)
    )
