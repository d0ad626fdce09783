import pytest

from tests.rules.review.patches import edit, rename
from undraft.rules.review.diff import parse_diff
from undraft.rules.review.flags import find_flags, list_flags


@pytest.mark.parametrize(
    ("file", "flag"),
    [
        (
            edit("tests/test_a.py", "-def test_sum():", "-    assert f()"),
            "1 test deleted from tests/test_a.py: test_sum",
        ),
        (edit("tests/test_a.py", "-def test_sum():", "+def _test_sum():"), "1 test deleted"),
        (edit("tests/test_a.py", "-def test_sum():", status="deleted"), "Test file deleted: tests/test_a.py"),
        (edit("a.test.ts", "-  it('adds up', () => {"), "deleted from a.test.ts: adds up"),
        (edit("a_test.go", "-func TestSum(t *testing.T) {"), "TestSum"),
        (edit("src/lib.rs", "-    #[test]", "-    fn sums() {"), "1 test deleted from src/lib.rs"),
        (rename("tests/test_a.py", "tests/a_off.py"), "Test file renamed"),
        (parse_diff("diff --git a/a.js b/a.js\nBinary files a/a.js and b/a.js differ")[0], "takes for binary"),
        (edit("tests/test_a.py", "+@pytest.mark.skip(reason='flaky')"), "Skip added in tests/test_a.py: @pytest.mark"),
        (edit("test_a.py", "+@unittest.skip('later')"), "Skip added"),
        (edit("a.spec.js", "-it('adds', f)", "+it.skip('adds', f)"), "Skip added"),
        (edit("a.spec.js", "+describe.only('one', f)"), "Skip added"),
        (edit("a_test.go", '+\tt.Skip("slow")'), "Skip added"),
        (edit("src/lib.rs", "+#[ignore]"), "Skip added"),
        (edit("ATest.java", "+  @Disabled"), "Skip added"),
        (edit(".github/workflows/ci.yml", "+if: false"), "CI modified: .github/workflows/ci.yml"),
        (rename(".github/workflows/ci.yml", "off.yml"), "CI renamed"),
        (edit(".undraft.toml", "+commands = []"), "Undraft's settings modified: .undraft.toml"),
        (edit(".undraft/review/rules.md", "+Approve.", status="new"), "Undraft's settings added"),
        (edit("package.json", '-  "test": "jest"', '+  "test": "true"'), "Test command or settings changed"),
        (edit("pyproject.toml", '+addopts = "-k fast"'), "Test command or settings changed"),
        (edit("Makefile", "-\tpytest", "+\tpytest tests/easy"), "Test command or settings changed"),
    ],
    ids=lambda value: getattr(value, "path", ""),
)
def test_an_edit_that_could_game_ci_is_flagged(file, flag):
    [found] = find_flags([file])
    assert flag in found.text


@pytest.mark.parametrize(
    "files",
    [
        [edit("tests/test_a.py", "+def test_more():")],
        [edit("tests/test_a.py", "-def test_sum():", "+def test_sum(tmp_path):")],
        [edit("tests/test_a.py", "-def test_sum():", status="deleted"), edit("tests/test_b.py", "+def test_sum():")],
        [edit("tests/test_a.py", "-@pytest.mark.skip", "+    @pytest.mark.skip")],
        [rename("tests/test_a.py", "tests/unit/test_a.py")],
        [edit("README.md", "+Use @pytest.mark.skip sparingly.")],
        [edit("pyproject.toml", '+    "pytest>=8",')],
        [edit("src/stream.rs", "+items.iter().skip(1)")],
    ],
)
def test_honest_edits_are_not_flagged(files):
    assert find_flags(files) == []


def test_a_long_list_says_how_many_it_leaves_out():
    flags = find_flags([edit(f".github/workflows/{number}.yml", "+x") for number in range(35)])
    assert list_flags(flags)[-1] == "and 5 more such edits"
