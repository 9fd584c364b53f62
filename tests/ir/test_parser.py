import re
import shutil
import subprocess

import pytest
from support.ir import body, function
from support.tools import llvm_opt, needs

from compilerkit import Error, load, optimize, parse, run
from compilerkit.errors import SourceError

CLEAN = """define i32 @f(i32 %a, ptr %p) {
entry:
  %x = load i32, ptr %p, align 4
  %r = add nsw i32 %a, %x
  ret i32 %r
}
"""

CARRIED = r"""target datalayout = "e-m:e-i64:64"
target triple = "x86_64-unknown-linux-gnu"

%pair = type { i8, [2 x i32] }
%hidden = type opaque

@text = private unnamed_addr constant [4 x i8] c"a;\22\00", align 1
@both = global %pair { i8 -1, [2 x i32] [i32 1, i32 2] }
@second = global ptr getelementptr inbounds (%pair, ptr @both, i64 0, i32 1)
@outside = external global %hidden

declare i32 @printf(ptr noundef, ...)

define internal <2 x float> @"odd name"(<2 x float> %v, ptr %p, i32 %0) #0 {
1:
  %2 = fadd fast <2 x float> %v, splat (float 1.500000e+00)
  %3 = shufflevector <2 x float> %2, <2 x float> poison, <2 x i32> <i32 1, i32 0>
  %old = cmpxchg weak ptr %p, i32 %0, i32 1 acq_rel monotonic, align 4
  %won = extractvalue {i32, i1} %old, 1
  %seen = load atomic volatile i32, ptr %p seq_cst, align 4, !range !0
  fence release
  %n = tail call i32 (ptr, ...) @printf(ptr noundef @text, i32 %seen) #0
  switch i32 %n, label %"the end" [
    i32 -1, label %"the end"
  ]

"the end":
  %r = phi <2 x float> [ %3, %1 ], [ %3, %1 ]
  ret <2 x float> %r
}

attributes #0 = { nounwind "key"="value" }

!0 = !{i32 0, i32 9}
"""


def test_what_is_only_carried_prints_back():
    printed = str(parse(CARRIED))
    assert re.sub(r"\s", "", printed) == re.sub(r"\s", "", CARRIED)
    assert str(parse(printed).copy()) == printed


def test_carried_instructions_keep_their_operands_up_to_date():
    f = function(CARRIED)
    f["2"].replace_with(f["v"])
    assert str(f["3"]).startswith("%3 = shufflevector <2 x float> %v, <2 x float> poison")


@pytest.mark.parametrize(
    "brought",
    [
        CLEAN.replace("\n", "\r\n"),
        "\ufeff" + CLEAN,
        CLEAN.replace("  ", "\t").rstrip(),
        "".join(f"    {line}\n" for line in CLEAN.splitlines()),
        CLEAN.replace("entry:", 'entry: ; déjà vu, 日本語, one " quote'),
        "*** IR Dump After SROAPass on f ***\n" + CLEAN,
        "; *** IR Dump After SROAPass on f ***\n" + CLEAN,
        CLEAN.replace("ptr", "i32*"),
        CLEAN.replace("load i32, ptr", "load i32*").replace("ptr", "i32*"),
        CLEAN.replace(") {", ") #0 !dbg !7 {").replace("align 4", "align 4, !dbg !12, !tbaa !13"),
        CLEAN.replace("  ret", "    #dbg_value(i32 %r, !15, !DIExpression(), !16)\n  ret"),
        CLEAN.replace("\n", " "),
    ],
)
def test_text_as_people_bring_it(brought):
    assert str(parse(brought)) == CLEAN


@pytest.mark.parametrize(
    ("old", "new", "place", "reason"),
    [
        ("add nsw", "addd nsw", (4, 8), "did you mean add?"),
        ("add nsw", "add exact", (4, 12), "`add` cannot have the flag `exact`"),
        ("%a, %x", "%a, %y", (4, 24), "there is no value called %y"),
        ("%a, %x", "%a, x", (4, 24), "a value's name starts with %"),
        ("%a, %x", "%a, i32 %x", (4, 24), "the type is written once"),
        ("%a, %x", "%a, %p", (4, 24), "%p has type ptr, not i32"),
        ("%a, %x", "%a, 4294967296", (4, 24), "does not fit in i32"),
        ("%r = add", "%x = add", (4, 3), "each name is assigned once"),
        ("i32 @f", "int @f", (1, 8), "C's int is i32 in IR"),
        ("ret i32", "ret\u00a0i32", (5, 6), "no-break space (U+00A0)"),
        ("@f", "@\u201cf\u201d", (1, 13), "left double quotation mark"),
        ("define", "\x1b[32mdefine", (1, 1), "colour code"),
        ("}\n", "", (1, 31), "never closed"),
        ("ret i32 %r", "indirectbr ptr %p, []", (5, 3), "computed `goto` is not supported"),
        ("ret i32 %r", "resume i32 0", (5, 3), "exception handling is not supported"),
        ("ptr %p, align", "ptr @g, align", (3, 22), "@g is neither defined nor declared"),
        ("load i32", "load i8388607", (3, 13), "from 1 to 8192 bits"),
        ("load i32", "load " + "[1 x " * 100_000, (3, 513), "nest at most 100 deep"),
        ("define", "%t = type { %t } define", (1, 1), "contains itself"),
        (CLEAN, "int f(int x) { return x; }", (1, 1), "this looks like C"),
        (CLEAN, "#include <stdint.h>", (1, 1), "this looks like C"),
        (CLEAN, "%r = add i32 1, 2", (1, 1), "instructions go inside `define"),
    ],
    ids=lambda item: str(item)[:20],
)
def test_faults_are_located(old, new, place, reason):
    with pytest.raises(SourceError) as caught:
        parse(CLEAN.replace(old, new), "mine.ll")
    error = caught.value
    assert reason in error.reason
    assert (error.line, error.column) == place
    assert str(error).startswith(f"mine.ll:{place[0]}:{place[1]}: error: ")


@pytest.mark.parametrize("text", ["", "\n; only a comment\n"])
def test_no_code(text):
    with pytest.raises(Error, match="there is no code here"):
        parse(text)


@needs("opt-22")
def test_an_undeclared_intrinsic_may_serve_two_types():
    text = """define i8 @f(i8 %a, i32 %b) {
  %x = call i8 @llvm.umin(i8 %a, i8 7)
  %y = call i32 @llvm.umin(i32 %b, i32 9)
  ret i8 %x
}
"""
    module = parse(text)
    assert str(module) == text
    assert "@llvm.umin.i32" in llvm_opt(module, "verify")
    assert run(module, 200, 1).value == run(module, 200, 1, native=True).value == 7


def test_numbered_values_keep_their_numbers():
    text = "define i8 @f(i8) {\n %2 = add i8 %0, 0\n %3 = mul i8 %2, %2\n ret i8 %3\n}"
    assert body(optimize(function(text), "reassociate").after) == [
        "%3 = mul i8 %0, %0",
        "ret i8 %3",
    ]


SAMPLE = """
typedef struct { char tag; double weight; unsigned low : 3; } Item;
extern int printf(const char *, ...);
static const Item items[2] = {{'a', 1.5, 2}};
Item pick(int i) { return items[i & 1]; }
long f(int n, float *v) {
    long total = 0;
    for (int i = 0; i < n; i++) { v[i] *= 2; total += pick(i).low ? i : -i; }
    switch (n) { case 1: printf("%ld\\n", total); case 5: total++; }
    return __atomic_fetch_add(&total, 1, __ATOMIC_SEQ_CST);
}
"""


@needs("clang-22", "opt-22")
@pytest.mark.parametrize(
    "flags",
    [
        "-O0 --target=x86_64-linux-gnu -g",
        "-O2 --target=x86_64-linux-gnu -g",
        "-O0 --target=arm64-apple-macos",
        "-O2 --target=x86_64-pc-windows-msvc",
        "-O1 --target=armv7-linux-gnueabihf",
    ],
)
def test_clang_output_means_the_same_to_llvm(flags):
    command = ["clang-22", "-S", "-emit-llvm", "-xc", "-", "-o-", *flags.split()]
    text = subprocess.run(command, input=SAMPLE, capture_output=True, text=True, check=True).stdout

    def normal(ir):
        return re.sub(r" *;.*", "", llvm_opt(ir, "verify", "-strip-debug"))

    assert normal(parse(text)) == normal(text)
    assert "define" in llvm_opt(optimize(parse(text)).after, "verify")


@pytest.mark.skipif(not shutil.which("rustc"), reason="needs rustc on PATH")
def test_rustc_output(tmp_path):
    source = "#[no_mangle] pub fn f(x: u32, y: u32) -> u32 { (x / y).rotate_left(4) }"
    flags = ["--crate-type=lib", "--emit=llvm-ir=f.ll", "-O", "-g", "-Cpanic=abort"]
    subprocess.run(["rustc", "-", *flags], input=source.encode(), cwd=tmp_path, check=True)
    assert run(optimize(load(tmp_path / "f.ll")).after, 7, 2).value == 48


def test_the_banner_of_a_dump_may_be_indented():
    assert str(parse(f"    *** IR Dump At Start ***\n{CLEAN}")) == CLEAN


def test_the_dump_of_a_loop_says_how_to_get_the_module():
    with pytest.raises(SourceError, match="-print-module-scope"):
        parse("; *** IR Dump After LoopRotatePass on %4 ***\n; Preheader:\n3:\n  br label %4\n")


@pytest.mark.parametrize(
    "text",
    [
        "# include <stdio.h>",
        "#pragma once\nextern int x;",
        "double half(double x) { return x / 2; }",
        "size_t f(size_t n)\n{\n  return n % 2;\n}\nenum { A };",
        "// Sum\nword f(word a)",
    ],
)
def test_c_is_known_whatever_its_first_word(text):
    with pytest.raises(SourceError, match="this looks like C"):
        parse(text)


def test_a_slip_in_ir_is_not_taken_for_c():
    with pytest.raises(SourceError, match="expected `define`"):
        parse("defin i32 @f() {\n  ret i32 0;\n}")


@pytest.mark.parametrize(
    ("one", "other", "printed"),
    [
        ('"é"', r'"\C3\A9"', '"é"'),
        (r'"a\\b"', r'"a\5cb"', r'"a\5Cb"'),
        (r'"\61"', "a", "a"),
        (r'"\ff\01"', r'"\FF\01"', r'"\FF\01"'),
        ('"a\u202eb"', r'"a\E2\80\AEb"', r'"a\E2\80\AEb"'),
    ],
)
def test_two_spellings_are_one_name(one, other, printed):
    module = parse(f"define i8 @{one}(i8 %{one}) {{ ret i8 %{other} }}")
    assert f"ret i8 %{printed}" in str(module[other])


def test_an_accent_needs_quotes():
    with pytest.raises(SourceError, match="put the name in quotes"):
        parse("define i8 @f(i8 %é) { ret i8 0 }")


def test_a_call_declares_a_function_unless_it_may_be_a_slip():
    text = "define void @main() {\n  %n = call i32 (ptr, ...) @NAME(ptr null)\n  ret void\n}"
    assert "declare i32 @printf(ptr, ...)" in str(parse(text.replace("NAME", "printf")))
    with pytest.raises(SourceError, match=r"@mian is neither defined nor declared.*@main"):
        parse(text.replace("NAME", "mian"))


def test_the_memset_of_llvm_6():
    old = """declare void @llvm.memset.p0i8.i64(i8* nocapture, i8, i64, i32, i1)
    define i8 @f() {
      %p = alloca i8
      call void @llvm.memset.p0i8.i64(i8* %p, i8 7, i64 1, i32 1, i1 false)
      %r = load i8, i8* %p
      ret i8 %r
    }"""
    assert run(parse(old)).value == 7
    assert "(ptr nocapture, i8, i64, i1)" in str(parse(old))


@pytest.mark.parametrize(
    "routine", ["ptr @unwind", "i32 (...)* @unwind", "i8* bitcast (i32 (...)* @unwind to i8*)"]
)
@pytest.mark.parametrize("declaration", ["", "declare i32 @unwind(...)"])
def test_a_personality_however_it_is_written(routine, declaration):
    text = "define void @f() nounwind personality {} {{\n  ret void\n}}\n\n{}\n"
    clean = text.format("ptr @unwind", "declare i32 @unwind(...)")
    assert str(parse(text.format(routine, declaration))) == clean
