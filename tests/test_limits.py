"""What people really bring, and what would exhaust a machine: each gets a result or a message."""

import subprocess
import sys
from pathlib import Path

import pytest
from support.ir import operations
from support.tools import needs

import compilerkit as ck
from compilerkit import files, reading
from compilerkit.cli import main

TWICE = "define i32 @f(i32 %x) {\nentry:\n  %r = add i32 %x, %x\n  ret i32 %r\n}\n"
TWICE_C = "int f(int x) { return x + x; }"


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("f.ll").write_text(TWICE)
    return lambda *words: (main(words), *capsys.readouterr())


# The command, in a process that may have 1 GB of memory and 10 seconds of the processor.
CAPPED = """
import resource
from compilerkit.cli import program
resource.setrlimit(resource.RLIMIT_AS, (2**30, 2**30))
resource.setrlimit(resource.RLIMIT_CPU, (10, 10))
program()
"""
DEEP = "[1 x " * 100_000 + "i8" + "]" * 100_000


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces a cap on memory")
@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("%r = mul i8388607 -1, -1", "from 1 to 8192 bits"),
        (f"%r = alloca {DEEP}", "nest at most 100 deep"),
        ("%r = alloca [1099511627776 x i8]", "limit of 1,073,741,824"),
        ("call void @f()", "calls nest deeper than the limit of 10,000"),
    ],
    ids=["wide", "deep", "large", "recursive"],
)
def test_past_a_limit_comes_a_quick_refusal(body, message):
    text = f"define void @f() {{\n{body}\nret void\n}}"
    words = [sys.executable, "-c", CAPPED, "run", "-"]
    done = subprocess.run(words, input=text, capture_output=True, encoding="utf-8", timeout=120)
    assert done.returncode == 2 and message in done.stderr and len(done.stderr) < 600
    assert "--max-steps" not in done.stderr  # which would not help


def test_a_file_that_is_too_large_is_refused(command):
    with Path("large.ll").open("wb") as stream:
        stream.truncate(reading.MAX_FILE_BYTES + 1)
    assert command("opt", "large.ll") == (2, "", "large.ll: a file may have at most 64 MB\n")


def test_the_limit_on_size_holds_for_text_and_for_what_c_becomes(monkeypatch):
    monkeypatch.setattr(reading, "MAX_FILE_BYTES", 2**20)
    with pytest.raises(ck.Error, match="at most 1 MB"):
        ck.parse(TWICE + " " * 2**20)
    with pytest.raises(ck.Error, match="at most 1 MB"):
        ck.compile_c("int a[200000] = {[199999] = 1};")


def test_c_with_no_body_is_not_told_about_ir():
    with pytest.raises(ck.Error, match=r"^input\.c: .* not even one function with a body"):
        ck.compile_c("int f(int); // to do")


def test_load_knows_the_home_folder(tmp_path, monkeypatch):
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(tmp_path))
    (tmp_path / "f.ll").write_text(TWICE)
    assert str(ck.load("~/f.ll")) == TWICE


@pytest.mark.parametrize(
    "words", ["opt f.c -O -o f.c", "asm f.ll -o ./f.ll", "steps f.ll -O -o f.ll"]
)
def test_the_input_is_not_lost_to_the_output(command, words):
    Path("f.c").write_text(TWICE_C)
    status, _, err = command(*words.split())
    assert status == 2 and "is the input" in err
    assert (Path("f.c").read_text(), Path("f.ll").read_text()) == (TWICE_C, TWICE)


def test_ir_may_be_rewritten_in_place_under_the_longest_name(command):
    path = Path("f.ll").rename("f" * 252 + ".ll")
    assert command("opt", path.name, "-O", "-o", path.name) == (0, "", "")
    assert "shl" in path.read_text()


def test_a_read_only_output_is_left_alone(command, monkeypatch):
    monkeypatch.setattr(files.os, "access", lambda path, mode: False)  # root may write anything
    assert command("opt", "f.ll", "-O", "-o", "f.ll")[2] == "cannot write f.ll: it is read-only\n"
    assert Path("f.ll").read_text() == TWICE


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_a_full_disk_behind_stdout_gets_a_message():
    with open("/dev/full", "w") as full:
        words = [sys.executable, "-c", CAPPED, "opt", "-"]
        done = subprocess.run(words, input=TWICE, stdout=full, stderr=subprocess.PIPE, text=True)
    assert done.returncode == 2 and done.stderr.endswith("No space left on device\n")
    assert "Traceback" not in done.stderr


def test_constants_may_not_nest_without_end():
    address = "getelementptr (i8, ptr " * 5000 + "null" + ", i64 1)" * 5000
    with pytest.raises(ck.Error, match="nest at most 100 deep"):
        ck.parse(f"@g = global ptr {address}")


@pytest.mark.parametrize("name", ["-o.c", "my é folder/名 前.C"])
def test_the_name_of_a_c_file_is_only_a_name(command, name):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_bytes(f"\ufeff// déjà vu\r\n\t{TWICE_C}".encode())
    there = set(Path().rglob("*"))
    assert command("run", "--", name, "21") == (0, "42\n", "")
    assert set(Path().rglob("*")) == there


def test_names_may_be_in_any_script():
    module = ck.optimize(ck.compile_c("int удвоить(int größe) { return größe + größe; }")).after
    assert ck.run(ck.parse(str(module))["удвоить"], 21).value == 42
    assert module["удвоить"]["%größe"] is module["удвоить"].arguments[0]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("int\u00a0f(int x) { return x; }", None),
        ("int f(int x) { return \u201cx\u201d[0]; }", "U\\+201C"),
        ("int f(int x) { return x \u2013 1; }", "U\\+2013"),
    ],
)
def test_c_from_a_web_page_compiles_or_has_its_character_named(source, message):
    if message is None:
        assert ck.run(ck.compile_c(source), 7).value == 7
    else:
        with pytest.raises(ck.Error, match=message):
            ck.compile_c(source)


@pytest.mark.parametrize(
    ("dumped", "advice"),
    [
        (TWICE * 2, "@f is defined twice; keep just one of the dumps"),
        (TWICE.replace("add i32 %x, %x", "load i32, ptr @g"), "with -print-module-scope"),
    ],
)
def test_a_dump_that_is_not_one_whole_module_says_what_to_do(dumped, advice):
    with pytest.raises(ck.Error, match=advice):
        ck.parse(f"; *** IR Dump After SROAPass on f ***\n{dumped}")


@needs("clang-22")
@pytest.mark.parametrize("target", ["x86_64-linux-gnu", "arm64-apple-macos", "i686-windows-msvc"])
def test_optnone_does_not_stop_the_passes(target):
    words = ["clang-22", "-S", "-emit-llvm", "-g", "-xc", "-", "-o-", f"--target={target}"]
    text = subprocess.run(words, input=TWICE_C, capture_output=True, text=True, check=True).stdout
    after = ck.optimize(ck.parse(text)).after["f"]
    assert "optnone" in text and operations(after) == ["shl", "ret"]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("opt f.ll --cpu haswel", "did you mean haswell?"),
        ("opt f.ll --function ff", "did you mean f?"),
        ("opt .", "cannot read ."),
        ("opt f.ll -o .", "cannot write ."),
        ("opt f.ll -o new/", "give the name of a file"),
        ("run f.ll --native --table 1", "only the interpreter can record"),
    ],
)
def test_a_bad_request_names_its_cause(command, words, message):
    status, _, err = command(*words.split())
    assert status == 2 and message in err


def test_a_full_disk_leaves_the_old_output_and_no_draft(command, monkeypatch):
    def write_half(path, data):
        path.write_text("half")
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(files.Path, "write_bytes", write_half)
    status, _, err = command("opt", "f.ll", "-O", "-o", "f.ll")
    assert (status, err) == (2, "cannot write f.ll: No space left on device\n")
    assert [path.read_text() for path in Path().iterdir()] == [TWICE]


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda f: ck.parse(None), "IR as a string"),
        (lambda f: ck.parse(Path("f.ll")), "`load` reads a file"),
        (lambda f: ck.compile_c(TWICE_C.encode()), "C as a string"),
        (lambda f: ck.load(f), "the name of a file"),
        (lambda f: ck.load(TWICE), "see parse"),
        (lambda f: ck.optimize(TWICE), "not str; see parse"),
        (lambda f: ck.optimize(f, None), "a name or a function, not None"),
        (lambda f: ck.optimize(f, cpu=None), "unknown CPU"),
        (lambda f: ck.optimize(f, options="region"), "options as a dict"),
        (lambda f: ck.analyze(f, 3), "unknown analysis"),
        (lambda f: ck.run(ck.optimize(f), 1), "not Result; pass its .before or its .after"),
        (lambda f: ck.run(f, 1, max_steps=None), "a number for max_steps"),
        (lambda f: ck.check(f, ck.optimize(f)), "not Result"),
        (lambda f: ck.assemble(ck.optimize(f)), "not Result"),
        (lambda f: ck.compare_x86(f), "the result of optimize"),
        (lambda f: ck.rule_pass(None), "expected a Rule"),
        (lambda f: ck.Builder(f), "an instruction or a block"),
        (lambda f: ck.constant(32, 1), "an integer type"),
        (lambda f: f.module[0], "the name of a function"),
        (lambda f: f[0], "the name of a value"),
        (lambda f: ck.optimize(f, cpu=["x86-64"]), "unknown CPU"),
        (lambda f: ck.analyze(f, ["loops"]), "unknown analysis"),
        (lambda f: ck.constant(f.type.result, 1.5), "a whole number"),
        (lambda f: ck.optimize(f, lambda function: None), "must take .function, context."),
    ],
)
def test_an_argument_of_the_wrong_type_gets_a_message(mistake, message):
    with pytest.raises(ck.Error, match=message):
        mistake(ck.parse(TWICE)["f"])
