"""The counter behind `make tpu-costs` and `make gpu-costs`, on a program small enough to check."""

import pathlib

from benchmarks.compiled import ops, traffic
from benchmarks.compiled.__main__ import recorded

TEXT = """
%row (table: f32[10,100], i: s32[]) -> f32[1,100] {
  %table = f32[10,100]{1,0} parameter(0)
  %i = s32[]{:S(6)} parameter(1)
  ROOT %taken = f32[1,100]{1,0} dynamic-slice(%table, %i, %i), dynamic_slice_sizes={1,100}
}

%body (state: (s32[], f32[10,100])) -> (s32[], f32[10,100]) {
  %state = (s32[]{:S(6)}, f32[10,100]{1,0}) parameter(0)
  %in_chip = f32[1,100]{1,0:S(1)} fusion(%state#1, %state#0), kind=kLoop, calls=%row
  %put = f32[10,100]{1,0} dynamic-update-slice(%state#1, %in_chip, %state#0, %state#0)
  ROOT %next = (s32[]{:S(6)}, f32[10,100]{1,0}) tuple(%state#0, %put)
}

%cheap (a: f32[10,100]) -> f32[10,100] {
  ROOT %a = f32[10,100]{1,0} parameter(0)
}

%dear (b: f32[10,100]) -> f32[10,100] {
  %b = f32[10,100]{1,0} parameter(0)
  ROOT %twice = f32[10,100]{1,0:T(8,128)} add(%b, %b)
}

ENTRY %main (x: (s32[], f32[10,100])) -> f32[10,100] {
  %x = (s32[]{:S(6)}, f32[10,100]{1,0}) parameter(0)
  %loop = (s32[], f32[10,100]{1,0}) while(%x), body=%body, config={"known_trip_count":{"n":"7"}}
  ROOT %y = f32[10,100]{1,0} conditional(%x#0, %loop#1), branch_computations={%dear, %cheap}
}
"""


def test_loops_count_per_trip_and_only_what_touches_main_memory():
    assert [(k.name, k.runs, k.moved) for k in traffic.kernels(TEXT)] == [
        ("in_chip", 7, 7 * 400),
        ("put", 7, 7 * 400),
    ]


def test_the_dearer_branch_counts_its_padding():
    assert traffic.kernels(TEXT, max)[-1].moved == 4 * (10 * 100 + 16 * 128)


def test_the_docs_record_every_headline_count():
    page = (pathlib.Path(__file__).parents[2] / "docs/benchmarks.md").read_text()
    for chip in ("v5e", "h100"):
        counts = recorded(page, chip)
        assert all(counts[ops.label(op), "tfgrads", "bfloat16"] > 2 for op in ops.HEADLINE)
