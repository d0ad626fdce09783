import io
import tracemalloc

import pytest

from undraft.rules.ci.excerpt import excerpt

STAMP = "2026-03-04T05:06:07.1234567Z "
EXIT = "##[error]Process completed with exit code 1."
# For each tool: a line of its ordinary chatter, its failure, and what a reader needs from that.
OUTPUTS = {
    "pytest": (
        "tests/test_errors.py::test_failure_is_reported PASSED [ 12%]",
        "______________ test_total ______________\n\n    def test_total():\n>       assert total() == 42\n"
        "\x1b[31mE       assert 41 == 42\x1b[0m\n\ntests/test_cart.py:9: AssertionError",
        ["E       assert 41 == 42", "tests/test_cart.py:9"],
    ),
    "jest": (
        "    console.error Warning: failed prop type in Basket",
        "FAIL src/cart.test.js\n  ● cart › adds tax\n\n    expect(received).toBe(expected)\n\n"  # noqa: RUF001
        "    Expected: 42\n    Received: 41\n\n      at Object.<anonymous> (src/cart.test.js:9:19)",
        ["Received: 41", "src/cart.test.js:9:19"],
    ),
    "cargo build": (
        "   Compiling thiserror v1.0.69",
        "error[E0308]: mismatched types\n --> src/cart.rs:9:5\n  |\n9 |     total\n  |     ^^^^^ expected `u32`",
        ["error[E0308]", "src/cart.rs:9:5"],
    ),
    "cargo test": (
        "test errors::reports_failure ... ok",
        "---- cart::total stdout ----\nthread 'cart::total' panicked at src/cart.rs:9:5:\n"
        "assertion `left == right` failed\n  left: 41\n right: 42",
        ["src/cart.rs:9:5", "left: 41"],
    ),
    "go test": (
        "--- PASS: TestErrorIsWrapped (0.00s)",
        "=== RUN   TestTotal\n    cart_test.go:9: got 41, want 42\n--- FAIL: TestTotal (0.00s)",
        ["got 41, want 42", "--- FAIL: TestTotal"],
    ),
    "tsc": (
        "npm warn deprecated error-ex@1.3.2",
        "src/cart.ts(9,5): error TS2322: Type 'string' is not assignable to type 'number'.",
        ["src/cart.ts(9,5): error TS2322"],
    ),
    "gradle": (
        "> Task :errors:compileJava UP-TO-DATE",
        "CartTest > addsTax() FAILED\n    org.opentest4j.AssertionFailedError: expected: <42> but was: <41>\n"
        "        at CartTest.addsTax(CartTest.java:9)\n\n* What went wrong:\nExecution failed for task ':test'.",
        ["expected: <42> but was: <41>", "Execution failed for task ':test'."],
    ),
    "a script": ("copying a file", "Traceback (most recent call last):\nKeyError: 'tax'", ["KeyError: 'tax'"]),
}


def log_of(*parts: str) -> io.StringIO:
    return io.StringIO("".join(f"{STAMP}{line}\n" for part in parts for line in part.splitlines()))


@pytest.mark.parametrize("tool", OUTPUTS)
@pytest.mark.parametrize("limit", [2500, 8000])
def test_the_real_error_is_found_far_from_both_ends(tool, limit):
    chatter, failure, needed = OUTPUTS[tool]
    noise = f"{chatter}\n" * 1500
    found = excerpt(log_of(noise, failure, noise, EXIT, "Post job cleanup.\n" * 500), limit)

    assert [words for words in needed if words not in found] == []
    assert len(found.encode()) <= limit
    assert found.endswith(EXIT)
    assert STAMP not in found


def test_of_a_flood_of_errors_the_first_and_the_last_are_kept():
    found = excerpt(log_of("\n".join(f"src/é{n}.ts(1,1): error TS2304: Cannot find name" for n in range(5000))))
    assert ("src/é0.ts" in found, "src/é4999.ts" in found, len(found.encode()) <= 8000) == (True, True, True)


def test_a_short_log_is_kept_whole():
    assert excerpt(io.StringIO("one\r\ntwo\nthree")) == "one\ntwo\nthree"
    assert excerpt(io.StringIO("")) == ""


def test_one_endless_line_is_never_held_whole(tmp_path):
    (path := tmp_path / "log").write_text("x" * 30_000_000 + "\nE   assert 41 == 42\n")
    tracemalloc.start()
    with path.open() as log:
        found = excerpt(log)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (found.endswith("[...]\nE   assert 41 == 42"), peak < 8_000_000) == (True, True)


@pytest.mark.parametrize("shift", range(-6, 3))
def test_an_error_half_a_megabyte_in_keeps_the_lines_around_it(shift):
    lines = [f"{number:099}" for number in range(10_000)]
    lines[at := 5000 + shift] = "E   assert 41 == 42"
    found = excerpt(io.StringIO("\n".join(lines)))
    assert "\n".join(["[...]", *lines[at - 3 : at + 13], "[...]"]) in found
