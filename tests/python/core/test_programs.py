import pickle
import re

import ml_dtypes
import numpy as np
import pytest
from processes import TESTS, run_python
from saved_programs import CASES, KEY, numbers

import dropjit as dj

FORMAT_1 = TESTS.parent / "program/format-1"
X, BIAS = numbers(4, 8), numbers(8)


def block(key, x, bias):
    return dj.dropout(key, dj.tanh(x + bias), 0.25)


TEXT = dj.jit(block).program(KEY, X, BIAS)


def paired(a, b):
    return zip(*[each if isinstance(each, tuple) else (each,) for each in (a, b)], strict=True)


def assert_same(a, b):
    for x, y in paired(a, b):
        assert (x.dtype, x.shape, x.tobytes()) == (y.dtype, y.shape, y.tobytes())


def program(*lines):
    return "\n".join(["dropjit program 1", *lines, "end"])


@pytest.mark.parametrize("name", CASES)
def test_a_text_of_format_1_computes_what_its_function_does(name):
    function, arguments = CASES[name]
    found = dj.load((FORMAT_1 / f"{name}.txt").read_bytes())(*arguments)
    for x, y in paired(found, dj.jit(function)(*arguments)):
        np.testing.assert_allclose(x, y, rtol=1e-5, atol=1e-6, strict=True)
        assert x.dtype.kind == "f" or np.array_equal(x, y)


def test_the_texts_of_format_1_use_each_documented_operation():
    assert {path.stem for path in FORMAT_1.iterdir()} == set(CASES)  # So each text is also run.
    texts = "".join(path.read_text() for path in FORMAT_1.iterdir())
    page = (TESTS.parent.parent / "docs/programs.md").read_text()
    table = page[page.index("| `input`") : page.index("A draw or a check")]
    cells = "".join(row.split("|")[1] for row in table.strip().splitlines())
    assert set(re.findall(r" = (\w+)", texts)) == set(re.findall(r"`(\w+)[^`]*`", cells))


@pytest.mark.parametrize("name", CASES)
def test_a_loaded_program_has_the_text_and_the_kernels_of_its_function(name):
    function, arguments = CASES[name]
    original = dj.jit(function, name=name)
    text = original.program(*arguments)
    loaded = dj.load(text, name=name)
    assert loaded.program(*arguments) == text
    for target in ("cpu", "cuda"):
        assert loaded.source(*arguments, target=target) == original.source(
            *arguments, target=target
        )


def test_another_process_writes_the_same_text():
    script = """
import dropjit as dj, saved_programs
for function, arguments in reversed(saved_programs.CASES.values()):
    print(dj.jit(function).program(*arguments))
"""
    texts = [dj.jit(f).program(*arguments) for f, arguments in reversed(CASES.values())]
    assert run_python("-c", script)[0] == "\n".join(texts) + "\n"


def test_the_name_the_strides_and_unused_work_are_not_in_the_text():
    def wasteful(key, x, bias):
        dj.exp(x) + 17
        return block(key, x, bias)

    assert dj.jit(wasteful).program(dj.key(1), np.asfortranarray(X), BIAS) == TEXT


def test_a_loaded_program_takes_other_keys_and_strides_and_pickles():
    loaded = pickle.loads(pickle.dumps(dj.load(TEXT)))
    assert_same(loaded(dj.key(9), np.asfortranarray(X), BIAS), block(dj.key(9), X, BIAS))


@pytest.mark.parametrize("randomness", ["same", "different"])
def test_a_loaded_program_is_batched_and_differentiated_as_its_function_is(randomness):
    def per_sample(f):
        gradients = dj.grad(lambda *x: dj.sum(f(*x) ** 2), (1, 2))
        return dj.vmap(gradients, (None, 0, None), 0, randomness)(KEY, numbers(3, 4, 8), BIAS)

    assert_same(per_sample(dj.load(TEXT)), per_sample(block))


def test_keywords_and_the_entries_of_a_dict_are_in_sorted_order():
    f = dj.jit(lambda *, b, a: {"z": b - a, "y": a})
    assert_same(dj.load(f.program(b=X, a=BIAS))(BIAS, X), (BIAS, X - BIAS))


def test_a_loaded_draw_is_a_draw():
    with pytest.raises(ValueError, match="dropout draws from a key that is not batched"):
        dj.vmap(dj.load(TEXT), (None, 0, None))(KEY, numbers(3, 4, 8), BIAS)


@pytest.mark.parametrize("train", [True, False])
def test_a_number_stays_an_argument_and_is_still_checked(train):
    def drop(key, x, p):
        return dj.dropout(key, x, p, train)

    loaded = dj.load(dj.jit(drop).program(KEY, X, 0.5))
    assert_same(loaded(KEY, X, 0.125), dj.jit(drop)(KEY, X, 0.125))
    each = (dj.split(KEY, 2), numbers(2, 4, 8), np.array([0.1, 0.7]))
    assert_same(dj.vmap(loaded)(*each), dj.vmap(drop)(*each))
    with pytest.raises(ValueError, match=r"dropout: p must be between 0 and 1, got 1\.5"):
        loaded(KEY, X, 1.5)


@pytest.mark.parametrize(
    "number", [-0.0, 5e-324, 0.1, 1e23, 1.7976931348623157e308, -np.inf, -(2**63), 2**63 - 1, True]
)
def test_a_constant_keeps_its_bits(number):
    constant = dj.jit(lambda: number)
    assert_same(dj.load(constant.program())(), constant())


@pytest.mark.parametrize("dtype", [bool, np.int16, ml_dtypes.bfloat16, np.float64])
def test_a_captured_array_is_copied(dtype):
    table = (9 * numbers(3, 4)).astype(dtype)[::-1, ::2].T
    before = table.copy()
    loaded = dj.load(dj.jit(lambda: dj.flip(table, 0)).program())
    table[:] = 0
    assert_same(loaded(), before[::-1].copy())


def test_a_capture_past_the_limit_is_refused():
    huge = np.broadcast_to(np.float32(1), (2**40,))
    with pytest.raises(ValueError, match="past the limit of 64 MiB: pass the tensors"):
        dj.jit(lambda: dj.sum(huge)).program()


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ((KEY, X), TypeError, "takes 3 arguments, got 2"),
        (
            (KEY, X[1:], BIAS),
            ValueError,
            r"argument 1 .* be float32 \[4, 8\], got float32 \[3, 8\]",
        ),
        ((KEY, X, 1.0), TypeError, r"argument 2 .* be float32 \[8\], got float64 number"),
        ((X, X, BIAS), TypeError, r"argument 0 .* be key \[\]"),
        ((KEY, (X, BIAS)), TypeError, "one by one"),
    ],
)
def test_other_arguments_are_refused(arguments, error, message):
    with pytest.raises(error, match=message):
        dj.load(TEXT)(*arguments)


@pytest.mark.parametrize(
    "saved",
    [
        TEXT.replace("\n", "\r\n"),
        TEXT.replace("\n", "\r"),
        TEXT.replace("\n", '  # naïve "%1\n\n\t'),
        "\ufeff# A block.\n\n" + TEXT.rstrip(),
        TEXT.replace(" ", "\u00a0\t"),
        TEXT.replace(", ", ",").replace(" = ", "=").replace(" : ", ":").replace("%", "%value_"),
        TEXT.encode("utf-8-sig"),
        (TEXT + "# café").encode("latin-1"),
    ],
    ids=range(8),
)
def test_how_a_text_was_saved_makes_no_difference(saved):
    assert dj.load(saved).program(KEY, X, BIAS) == TEXT


def test_a_text_that_is_cut_anywhere_is_refused():
    for length in range(len(TEXT.rstrip())):
        with pytest.raises(ValueError, match=r"^load: line \d+: "):
            dj.load(TEXT[:length])


F4, KEYS = "%x = input : float32 [4]", "%k = input : key [4]"


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (["%a.b = input : bool []"], "expected a value such as %1, got '%a.b'"),
        ([F4, F4], "'%x' is defined twice"),
        (["%y = exp %x : float32 [4]"], "'%x' is not defined above"),
        ([F4, "%y = expo %x : float32 [4]"], "there is no operation 'expo'"),
        ([F4, "%y = exp %x : float33 [4]"], "there is no dtype 'float33'"),
        ([F4, "%y = exp %x : float64 [4]"], "exp: result 0 must be float32, got float64"),
        ([F4, "%y = exp %x : float32 [5]"], r"result's shape \[5\], got \[4\]"),
        ([F4, "%y = add %x : float32 [4]"], "add: it has 2 operands, got 1"),
        ([F4, "%y, %z = exp %x : float32 [4]"], "expected 1 result names, got 2"),
        ([KEYS, "%y = exp %k : key [4]"], "operand 0 must be a float, got key"),
        ([F4, "%y = exp %x : float32 [4] \x1b[2J"], r"end of the line, got '\\x1b'"),
        ([F4, "%y = sum %x : float32 [1]"], "expected 'axes', got ':'"),
        ([F4, "%y = sum %x axes=[1] : float32 [1]"], "axis 1 is out of range"),
        ([F4, "%y = sum %x axes=[0] : float32 [2]"], r"gives float32 \[1\], not float32 \[2\]"),
        ([F4, "%y = reshape %x : float32 [5]"], "cannot hold the 4 elements"),
        ([F4, "%y = broadcast_to %x : float32 [8]"], "does not broadcast"),
        ([F4, "%y = slice %x axis=0 start=2 step=1 : float32 [3]"], "reach outside the axis"),
        ([F4, "%y = slice %x axis=0 start=1 step=-1 : float32 [3]"], "reach outside the axis"),
        ([F4, "%y = slice %x axis=0 start=4 step=0 : float32 []"], "reach outside the axis"),
        (["%x = input : uint8 [1]", "%y = unpack_mask %x : bool [8]"], "must be stored"),
        (["%x = position strides=[1] : int64 [2, 2]"], "do not suit shape"),
        (["%x = constant 0,5 : float64 number"], "expected ':', got ','"),
        (["%x = constant 1e999 : float64 number"], "'1e999' is out of range"),
        (["%x = constant 0.5 : int64 number"], "expected an integer, got '0.5'"),
        (["%x = constant 0.5 : float32 [4]"], "expected a float64, int64 or bool number"),
        (['%x = captured "0000" : float32 []'], "the data has 4 digits"),
        (['%x = captured "02" : bool []'], "a bool is 00 or 01"),
        (['batching "a\\"'], "batching may not hold"),
        (["%x = input : float32 [-1]"], "negative extent"),
        ([f"%x = input : float32 [{2**61}]"], "overflows 64 bits"),
        ([f"%x = input : float32 {[1] * 13}"], "rank is past the limit of 12"),
        ([f"%{i} = input : bool []" for i in range(65)], "past the limit of 64"),
        ([F4, "return " + ", ".join(["%x"] * 65)], "65 results are past the limit of 64"),
        ([f"%{i} = constant 1 : int64 number" for i in range(20_001)], "limit of 20000 values"),
    ],
)
def test_damage_is_refused_with_its_line(lines, message):
    with pytest.raises(ValueError, match=f"^load: line {len(lines) + 1}: .*{message}"):
        dj.load(program(*lines, "return"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "line 1: the text is empty"),
        ("block.txt", "line 1: expected a program's text"),
        ("\n\ndropjit program 2\nanything", "line 3: format 2 is newer .* upgrade dropjit"),
        (TEXT + TEXT, "expected nothing after 'end'"),
        (TEXT.encode("utf-16"), "UTF-16: save it as UTF-8"),
        (TEXT + " " * 2**26, "past the limit of 64 MiB"),
    ],
    ids=range(6),
)
def test_what_is_no_program_is_refused(text, message):
    with pytest.raises(ValueError, match=message):
        dj.load(text)


def test_a_path_is_no_text(tmp_path):
    with pytest.raises(TypeError, match="for a file, pass its contents"):
        dj.load(tmp_path)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("diagonal=0", "diagonal=7", "the diagonal must be a parameter from -5 to 6"),
        ("stream=[30, 6]", "stream=[30]", "stream must have a stride for each axis"),
        ("has_mask=1", "has_mask=2", "has_mask must be 0 or 1"),
        ("tangents=15", "tangents=31", "tangents names an input that cannot have one"),
        ("attention %1, %2, %2", "attention %1, %1, %2", r"operand 1 must be float32 \[2, 6, 3\]"),
    ],
)
def test_an_attention_that_its_kernel_could_not_trust_is_refused(old, new, message):
    with pytest.raises(ValueError, match=message):
        dj.load((FORMAT_1 / "attention.txt").read_text().replace(old, new))


def test_a_name_in_the_text_does_not_reach_a_kernel():
    loaded = dj.load(TEXT.replace("parameter p=", "parameter threadIdx_x="))
    assert "threadIdx_x" not in loaded.source(KEY, X, BIAS, target="cuda")[0]
    assert_same(loaded(KEY, X, BIAS), block(KEY, X, BIAS))
