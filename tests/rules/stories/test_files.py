"""Manifests, boards and story files, as people and agents save them."""

from datetime import datetime

import pytest

from undraft.rules.errors import InputError
from undraft.rules.stories.board import Board
from undraft.rules.stories.dispatch import skill_prompt
from undraft.rules.stories.manifest import read_manifest
from undraft.rules.stories.schedule import Schedule
from undraft.rules.stories.spec import Scope, Skill, Spec, Story
from undraft.rules.stories.story_file import StoryFile

REST = "  title: A\n  description: B\n"
BOARD = """\
# A board
---
last_updated: 2020-01-01 09:30  # by hand
development_status:
  epic-0: contexted
  epic-1: backlog   # Später
  0-13-logs: done
  0-2-logins: drafted
  1-1-pay: 'backlog' # Soon
  0-3a-logouts: Backlog
  1-2-refunds: review
  epic-1-retro-item-1-tidy: backlog
"""
SAVINGS = {
    "clean": str.encode,
    "bom": lambda text: text.encode("utf-8-sig"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "utf-16": lambda text: text.encode("utf-16"),
}
NOW = datetime(2031, 2, 3, 4, 5)


class Files(dict):
    def read(self, path):
        return self[path].encode() if path in self else None

    def names(self, folder):
        return [path.rpartition("/")[2] for path in self if path.rpartition("/")[0] == folder]


def entries(*ids):
    return "".join(f"- id: {one}\n{REST}" for one in ids)


def front(status, body=""):
    return f"---\nstatus: {status}\n---\n{body}"


def sprint(board=BOARD, files=None, **scope):
    return Schedule(
        Spec(source="sprint", path="p/b.yaml", scope=Scope(**scope)), Files({"p/b.yaml": board} | (files or {}))
    )


@pytest.mark.parametrize("saving", SAVINGS.values(), ids=SAVINGS)
def test_a_manifest_reads_the_same_however_it_was_saved(saving):
    text = f"# Ours\n- id: 010  # padded\n{REST}  spec_checkpoint: yes\n  done_checkpoint:\n- id: ' 3-2 '\n{REST}---\n"

    stories, notes = read_manifest("m", saving(text))

    assert notes == [] and stories == [
        Story(id="010", title="A", description="B", spec_checkpoint=True),
        Story(id="3-2", title="A", description="B"),
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("# Nothing\n", "line 1: it lists no stories"),
        ("stories:\n" + entries(1), "line 1: the top level must be a list"),
        ("- one\n", "line 1: a story must be a mapping"),
        (entries(1, 3.5), 'line 4: "3.5" is not a valid id'),
        (entries("a--b"), "not a valid id"),
        (entries("../x"), "not a valid id"),
        (entries("a", "A"), "line 4: .* already used on line 1"),
        (entries("3-2", 31, 3), 'line 1: the id "3-2" starts with the id "3" of line 7'),
        (entries(1) + "  status: done\n", "line 4: `status` belongs"),
        (entries(1) + '  done_checkpoint: "true"\n', "line 4: .* true or false"),
        (entries(1) + "  invoke_dev_with: [a]\n", "line 4: .* must be text"),
        (entries(1) + "  id: 2\n", "line 4: `id` appears twice"),
        (entries(1) + "\ttitle: x\n", "line 4: not valid YAML.* not tabs"),
        ("- id: 1\n  title: A: b\n", "line 2: not valid YAML"),
        (entries(1) + "\0", "line 4"),
        (entries(1) + "---\n" + entries(2), "line 5: a second YAML document"),
        ("[" * 60 + "]" * 60, "nested more than"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_manifest_is_refused_with_its_line(text, message):
    with pytest.raises(InputError, match=message):
        read_manifest("m", text.encode())


def test_a_misspelt_checkpoint_is_reported_and_other_keys_are_not():
    _, notes = read_manifest("m", (entries(1) + "  spec-checkpoint: true\n  closes_deferred: [a]\n").encode())

    assert notes == ["m, line 4: `spec-checkpoint` is ignored. Did you mean `spec_checkpoint`?"]


@pytest.mark.parametrize("saving", SAVINGS.values(), ids=SAVINGS)
@pytest.mark.parametrize(
    ("text", "status"),
    [
        ("\n---\ntitle: Not: YAML\nstatus: ' Done ' # draft | done\n---", "done"),
        (front("in-progress", "## Auto Run Result\nStatus: done\n"), "in-progress"),
        (front("done", "## Auto Run Result\nStatus: blocked\n"), "done"),
        (front("", "## Auto Run Result\nStatus: blocked\n## Auto Run Result\n- **Status:** done\n"), "done"),
        (front("", "##\xa0Auto\xa0Run\xa0Result\nStatus:\xa0blocked\n"), "blocked"),
        (front("", "```\n## Auto Run Result\nStatus: done\n```\n"), ""),
        ("---\nparent:\n  status: done\n---\nstatus: done\n", ""),
        ("---\nstatus: done\nstatus: blocked\n---\n", "done and blocked"),
    ],
)
def test_frontmatter_outranks_prose(saving, text, status):
    assert StoryFile("f", saving(text)).status == status


@pytest.mark.parametrize("saving", SAVINGS.values(), ids=SAVINGS)
def test_reopening_changes_the_status_and_drops_only_the_result(saving):
    before = (
        "---\na: 1\nstatus: blocked\nb: 2\n---\n\nPlan\n## Auto Run Result\nBlocking condition: gap\n## Notes\nKept\n"
    )
    file = StoryFile("f", saving(before))

    assert file.condition == "gap"
    assert file.reopened("draft") == saving("---\na: 1\nstatus: draft\nb: 2\n---\n\nPlan\n## Notes\nKept\n")


def test_the_schedule_skips_what_is_done_and_stops_at_each_obstacle():
    statuses = {"3-a": "done", "31-a": "in-review", "4-a": "blocked", "5-a": "wip", "6-a": "done", "6-b": "done"}
    files = {f"s/stories/{name}.md": front(status) for name, status in (statuses | {"7-ambiguous": "done"}).items()}
    files["s/stories.yaml"] = entries(3, 31, 4, 5, 6, 7, 8, 9)

    coming = Schedule(Spec(source="stories", path="s"), Files(files)).remaining({"9"})

    assert [(one.story.id, one.status, bool(one.obstacle)) for one in coming] == [
        *(("31", "in-review", False), ("4", "blocked", True), ("5", "unknown", True)),
        *(("6", "ambiguous", True), ("7", "sentinel", True), ("8", "new", False)),
    ]


def folder(listing, **statuses):
    files = {f"s/stories/{name}-x.md": front(status) for name, status in statuses.items()}
    return Schedule(Spec(source="stories", path="s"), Files(files | {"s/stories.yaml": listing}))


GUARDED = f"{entries('a')}  done_checkpoint: true\n{entries('b')}  spec_checkpoint: true\n{entries('c', 'd')}"


@pytest.mark.parametrize(
    ("listing", "statuses", "found"),
    [
        (GUARDED + entries("e"), {}, ["story e was added"]),
        (GUARDED, {"a": "done", "b": "draft", "c": "ready-for-dev"}, []),
        (GUARDED, {"c": "done"}, ["story c would be skipped"]),
        (GUARDED.replace(entries("c"), ""), {}, ["story c would be skipped"]),
        (GUARDED, {"b": "ready-for-dev"}, ["story b would start with no approval of its plan"]),
        (GUARDED, {"d": "draft"}, ["story d lost its block"]),
        (GUARDED.replace("true", "no"), {}, ["story a lost its done_checkpoint", "story b lost its spec_checkpoint"]),
    ],
)
def test_an_edit_that_changes_the_stories_or_drops_a_pause_is_noticed(listing, statuses, found):
    before, after = folder(GUARDED, d="blocked"), folder(listing, **{"d": "blocked"} | statuses)

    assert list(after.shortcuts(before, before.find("a"), "none")) == found


def test_on_a_board_only_the_story_in_hand_may_move_on():
    after = sprint(BOARD.replace("drafted", "review").replace("Backlog", "in-progress"))

    assert list(after.shortcuts(sprint(), after.find("0-2"), "none")) == ["story 0-3a-logouts would be skipped"]


def test_a_finished_story_must_stay_done_and_the_one_in_hand_listed():
    schedule = folder(entries(*"abcd"), a="done", b="draft", c="blocked")

    assert schedule.undone({"a"}) is None
    for name, cause in {"b": "now says draft", "c": "is blocked", "d": "its file is gone"}.items():
        assert cause in schedule.undone({"a", name}).obstacle
    assert sprint().undone({"0-13-logs"}) is None and "now says backlog" in sprint().undone({"1-1-pay"}).obstacle
    with pytest.raises(InputError, match="no longer lists it"):
        schedule.owed(Story(id="e", title="E"))


def test_a_board_runs_in_file_order_and_finishes_an_epic_first():
    assert [one.story.id for one in sprint().remaining()] == ["0-2-logins", "0-3a-logouts", "1-1-pay"]
    assert [one.story.id for one in sprint(max_stories=2).remaining({"1-9-x"}, epic=1)] == ["1-1-pay"]
    assert "line 8" in next(sprint(BOARD.replace("drafted", "parked")).remaining()).obstacle


def test_on_a_board_a_description_is_no_story_file():
    files = {"p/0-2-logins.md": "# Logins\nStatus: drafted\n", "p/spec-1-1-other-words.md": front("blocked")}

    assert [one.status for one in sprint(files=files).remaining()] == ["new", "new", "blocked"]


@pytest.mark.parametrize(("name", "epic"), [("1-1-pay", None), ("1-1", None), ("1.1", 1), ("1", 1), ("PAY", None)])
def test_a_boards_story_goes_by_several_names(name, epic):
    assert sprint(epic=epic).find(name).id == "1-1-pay"


@pytest.mark.parametrize(
    ("scope", "message"),
    [
        ({"story": "log"}, "fits several"),
        ({"story": "1"}, "needs its epic"),
        ({"story": "1-1", "epic": 0}, "not in epic 0"),
        ({"story": "tax"}, "has no story tax"),
        ({"epic": 7}, "Its epics are: 0, 1"),
        ({"board": "development_status:\n  story-one: backlog\n"}, r"no story was recognised.*story-one \(line 2\)"),
        ({"board": "stories: []\n"}, "no `development_status`"),
        ({"board": BOARD + "  1-1-pay: done\n"}, "line 13: .* already on line 9"),
    ],
)
def test_a_board_that_names_no_story_is_an_error(scope, message):
    with pytest.raises(InputError, match=message):
        sprint(**scope).in_scope()


@pytest.mark.parametrize("saving", SAVINGS.values(), ids=SAVINGS)
def test_a_board_is_edited_in_place_and_never_backwards(saving):
    board = Board("b", saving(BOARD))
    after = BOARD.replace("'backlog'", "'done'").replace("epic-1: backlog", "epic-1: in-progress")

    assert board.advanced(board.find("pay", None), "done", NOW) == saving(
        after.replace("2020-01-01 09:30", "2031-02-03 04:05")
    )
    assert board.advanced(board.find("0-13", None), "ready-for-dev", NOW) == saving(BOARD)


def test_the_skill_gets_the_exact_words():
    spec = Spec(source="stories", path="specs/my spec", skill=Skill(name="bmad-dev-auto"))
    plain, story = Story(id="3", title="t"), Story(id="3", title="t", invoke_dev_with=' "As" {{ is }}\n')

    assert skill_prompt(spec, plain, halts=False) == "/bmad-dev-auto Spec folder: specs/my spec. Story id: 3."
    assert skill_prompt(spec, story, halts=True).endswith('id: 3. Halt after planning.\n "As" {{ is }}\n')
