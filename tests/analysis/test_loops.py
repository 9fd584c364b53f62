import networkx as nx
import pytest
from support.generators import cfg_function
from support.ir import function, said
from support.nests import loop_nest

from compilerkit import optimize
from compilerkit.analysis.loops import LoopForest

NEST = """
define void @f(i1 %c) {
entry:
  br label %outer
outer:
  br i1 %c, label %inner, label %done
inner:
  br i1 %c, label %inner, label %latch
latch:
  br label %outer
dead:
  br label %latch
done:
  ret void
}
"""

TWO_ENTRIES = """
define void @f(i1 %c) {
entry:
  br i1 %c, label %a, label %b
a:
  br label %b
b:
  br label %a
}
"""


def test_the_parts_of_a_nest():
    f = function(NEST)
    forest = LoopForest.of(f)
    inner, outer = forest
    assert (forest.top_level, outer.children, inner.parent) == ([outer], [inner], outer)
    assert (outer.depth, inner.depth, str(inner)) == (1, 2, "%inner")
    assert outer.blocks == [f["outer"], f["inner"], f["latch"]]
    assert (outer.preheader, outer.latch) == (f["entry"], f["latch"])
    assert (outer.exiting, outer.exits) == ([f["outer"]], [f["done"]])
    assert (inner.entering, inner.preheader) == ([f["outer"]], None)
    assert inner in outer and outer not in inner and f["inner"].terminator in outer
    assert forest.loop_of(f["dead"]) is None and outer.is_invariant(f["c"])


def test_the_report():
    assert str(LoopForest(function(NEST))).splitlines() == [
        "Loop info for function 'f':",
        "Loop at depth 1 containing: %outer<header><exiting>,%inner,%latch<latch>",
        "    Loop at depth 2 containing: %inner<header><latch><exiting>",
    ]


def test_the_steps_and_their_boxes():
    f = function(NEST)
    result = optimize(f, "loops")
    assert said(result, "back-edge", "member", "nested") == [
        "%inner jumps to itself: that is a back edge.",
        "%latch jumps to %outer, which dominates it: that is a back edge.",
        "%latch leads to %outer, so it joins the loop %outer.",
        "The loop %inner leads to %latch: it is inside %outer.",
    ]
    for drawn in result.trace[-1].state["control flow"], LoopForest(f).picture:
        assert {box.label: sorted(map(str, box.blocks)) for box in drawn.boxes} == {
            "loop %inner": ["%inner"],
            "loop %outer": ["%inner", "%latch", "%outer"],
        }


def test_a_cycle_with_two_entries_is_no_loop():
    f = function(TWO_ENTRIES)
    (reason,) = said(optimize(f, "loops"), "irreducible")
    assert "control can get from %entry to %a without passing %b" in reason
    assert not LoopForest(f) and reason in str(LoopForest(f))


def test_a_branch_that_closes_two_loops_promises_progress_only_for_the_inner():
    text = """
    define void @f(i1 %c) {
    entry:
      br label %outer
    outer:
      br label %inner
    inner:
      br i1 %c, label %inner, label %outer, !llvm.loop !0
    }
    !0 = distinct !{!0, !1}
    !1 = !{!"llvm.loop.mustprogress"}
    """
    for code in function(text), optimize(function(text), "loop-simplify").after:
        assert [loop.must_progress for loop in LoopForest(code)] == [True, False]


@pytest.mark.parametrize("seed", range(60))
def test_loops_agree_with_the_definition(seed):
    f = function(cfg_function(seed, blocks=14)) if seed % 3 else loop_nest(seed)
    graph = nx.DiGraph((block, after) for block in f.blocks for after in block.successors)
    graph.add_node(f.entry)
    graph = graph.subgraph(nx.descendants(graph, f.entry) | {f.entry})
    expected, back_edges = {}, []
    for header in set(graph) - {f.entry}:
        without = graph.subgraph(set(graph) - {header})
        avoiding = nx.descendants(without, f.entry) | {f.entry}
        for latch in set(graph.predecessors(header)) - avoiding:
            back_edges.append((latch, header))
            body = expected.setdefault(header, {header})
            body |= set() if latch is header else nx.ancestors(without, latch) | {latch}
    forest = LoopForest(f)
    assert {loop.header: set(loop.blocks) for loop in forest} == expected
    for loop in forest:
        assert {block for block in f.blocks if block in loop} == expected[loop.header]
        assert loop.depth == sum(loop.header in body for body in expected.values())
    forward = nx.restricted_view(graph, [], back_edges)
    assert nx.is_directed_acyclic_graph(forward) == (not forest.irreducible)


def test_a_nest_deeper_than_the_stack():
    depth = 2000
    lines = [f"br label %h{n}\nh{n}:" for n in range(depth)]
    lines += [f"br i1 %c, label %h{n}, label %e{n}\ne{n}:" for n in reversed(range(depth))]
    f = function("\n".join(["define void @f(i1 %c) {", *lines, "ret void }"]))
    assert [loop.depth for loop in LoopForest(f)] == list(range(depth, 0, -1))


@pytest.mark.parametrize("question", ["blocks", "latches", "exiting", "exits"])
def test_an_answer_may_be_used_up(question):
    inner, _ = LoopForest.of(function(NEST))
    expected = [*getattr(inner, question)]
    getattr(inner, question).clear()
    assert getattr(inner, question) == expected != []
