import pytest
from compilerkit_course import example
from support.ir import function
from support.nests import loop_nest
from support.shapes import shape
from support.views import HOSTILE, SUM, hostile

from compilerkit import analyze, compile_c, optimize
from compilerkit.views.survivors import why_loop


def told(code, *passes, **target):
    verdict, *reasons = repr(why_loop(code, *passes, **target)).splitlines()
    return verdict, [reason.split()[0].rstrip(":") for reason in reasons], reasons


def test_a_near_miss_comes_first_and_the_loop_keeps_its_story_through_rotation():
    verdict, passes, reasons = told(example("longest_run"))
    assert verdict == "The loop %while.body (at first %while.cond) is still here."
    assert passes == ["loop-idiom", "indvars", "loop-deletion"]
    assert "101 in binary" in reasons[0]
    assert "x86-64 has no `popcnt`" in told(example("count_bits"), cpu="x86-64")[2][0]


def passes_that_speak_of(loop):
    code = compile_c(
        f"int g(int); int f(unsigned x, char c, int *t) {{ int n = 1; {loop} return n; }}"
    )
    return told(code["f"])[1]


@pytest.mark.parametrize(
    "loop",
    [
        "while (x) { n ^= x & 1; x >>= 1; }",
        "while (x) { n ^= x % 2; x /= 2; }",
        "while (c) { n ^= c & 1; c >>= 1; }",
        "for (int i = 0; i < 32; i++) n ^= (x >> i) & 1;",
        "while (x) { n += t[x & 255]; x >>= 8; }",
        "for (int i = 0; i < 4; i++) n += t[(x >> 8 * i) & 255];",
        "while (x > 255) { x &= x - 1; n++; }",
    ],
)
def test_a_loop_that_picks_bits_hears_of_idioms_first(loop):
    assert passes_that_speak_of(loop)[:3] == ["loop-idiom", "indvars", "loop-deletion"]


@pytest.mark.parametrize(
    "loop",
    [
        "for (int i = 1; i < x; i++) n *= i;",
        "for (int i = 0; i < x; i++) n += t[i];",
        "for (int i = 0; i < x; i++) n += t[i] & 1;",
        "while (t[n]) n++;",
    ],
)
def test_a_loop_that_was_never_near_an_idiom_hears_of_idioms_last(loop):
    assert passes_that_speak_of(loop)[:3] == ["indvars", "loop-deletion", "loop-idiom"]


def test_an_effect_outweighs_a_likeness_to_an_idiom():
    assert passes_that_speak_of("while (x) { g(x & 1); x >>= 1; }") == [
        "loop-deletion",
        "loop-idiom",
    ]


def test_a_reason_is_given_once():
    assert len(told(example("longest_run"), "mem2reg,loop-deletion,loop-deletion")[1]) == 1


@pytest.mark.parametrize(
    ("name", "first"), [("count_bits", "loop-idiom"), ("add_up_to", "indvars")]
)
def test_it_says_who_removed_a_loop_and_who_helped(name, first):
    verdict, passes, _ = told(example(name))
    assert verdict.endswith("is gone: `loop-deletion` removed it.")
    assert (passes[0], passes[-1]) == (first, "loop-deletion")


def test_functions_with_little_to_say():
    assert told(function(SUM))[0] == "@f has no loop."
    assert told(example("count_bits"), "mem2reg")[0].endswith("No pass gave a reason.")
    assert "more than one way in" in told(shape("entry: a b; a: b; b: a c; c:"), "dce")[0]
    assert HOSTILE not in why_loop(hostile(), "loop-deletion").html


@pytest.mark.parametrize("seed", range(6))
def test_every_loop_of_a_nest_is_accounted_for(seed):
    code = loop_nest(seed)
    text = repr(why_loop(code))
    left = analyze(optimize(code).after, "loops")
    assert text.count("is still here") == len(left)
    assert text.count("is gone") + len(left) == len(analyze(code, "loops"))
