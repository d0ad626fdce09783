import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.rules.review.history import US, WRITER, History
from undraft.rules.review.findings import Finding, Findings
from undraft.rules.review.outcome import blocks
from undraft.rules.review.settle import apply_judgement, settle


@pytest.fixture
def history():
    history = History()
    history.round()
    return history


def finding(severity="high", body="Wrong", **links):
    return Finding(path="a.py", line=1, severity=severity, body=body, **links)


def settled(history, *findings, fixed=(), **options):
    options = {"asked": set(history.threads), "since": None, "is_complete": True} | options
    return settle(Findings(findings=findings, fixed=fixed), history.ledger(), **options)


def answered(history, severity="high"):
    id_ = history.finding(severity)
    history.reply(id_, "By design")
    return id_


def ids(entries):
    return [entry.finding.id for entry in entries]


def test_the_ten_worst_new_findings_are_kept(history):
    result = settled(history, *(finding("low", f"n{number}") for number in range(12)), finding("critical"))
    assert (len(result.new), len(result.cut), result.new[0].finding.severity) == (10, 3, "critical")


def test_two_repeats_are_allowed_worst_first_and_a_dropped_blocker_still_blocks(history):
    high, other, critical, low = (answered(history, severity) for severity in ("high", "high", "critical", "low"))
    severities = {low: "low", high: "high", other: "high", critical: "critical"}
    result = settled(history, *(finding(severity, id_, repeat_of=id_) for id_, severity in severities.items()))
    assert ids(entry for _, entry in result.reraised) == [critical, high]
    assert ids(result.dropped) == [other, low]
    assert (result.kept, result.new, result.cleared) == (severities, [], [])


def test_an_answered_finding_without_repeat_of_is_dropped_but_stays_open(history):
    linked, verbatim = answered(history), answered(history)
    result = settled(history, finding(same_as=linked), finding(body=f"fault  {verbatim}"))
    assert (ids(result.dropped), result.new, result.cleared) == ([linked, verbatim], [], [])


def test_unanswered_findings_keep_their_threads_and_are_not_capped(history):
    earlier = [history.finding() for _ in range(12)]
    result = settled(history, *(finding(body=id_, same_as=id_) for id_ in earlier))
    assert (list(result.kept), result.new, result.dropped, result.reraised) == (earlier, [], [], [])


def test_a_link_works_like_an_id_and_an_invented_one_makes_the_finding_new(history):
    id_ = answered(history)
    result = settled(history, finding(repeat_of=f"https://forge.test/{id_}"), finding(body="B", repeat_of="https://x"))
    assert ids(entry for _, entry in result.reraised) == [id_]
    assert [(raised.finding.body, raised.earlier) for raised in result.new] == [("B", None)]


def test_silence_clears_a_blocker_but_a_lesser_finding_needs_to_be_called_fixed(history):
    blocker, fixed, _ignored = history.finding(), history.finding("low"), history.finding("low")
    assert ids(settled(history, fixed=[fixed]).cleared) == [blocker, fixed]


@pytest.mark.parametrize("options", [{"is_complete": False}, {"asked": set()}, {"since": "story"}])
def test_a_review_that_was_incomplete_not_asked_or_about_another_story_clears_nothing(history, options):
    id_ = history.finding()
    assert settled(history, fixed=[id_], **options).cleared == []


@pytest.mark.parametrize("is_waived", [False, True])
def test_a_wrong_link_does_not_hide_a_blocker_in_another_file(history, is_waived):
    id_ = history.finding(path="other.py")
    history.update(id_, resolved_by=WRITER if is_waived else None)
    assert len(settled(history, finding(same_as=id_)).new) == 1
    assert settled(history, finding(same_as=id_), gone={"other.py"}).new == []


def test_a_waived_blocker_that_has_become_worse_is_a_new_finding(history):
    id_ = history.finding()
    history.update(id_, resolved_by=WRITER)
    assert len(settled(history, finding("critical", same_as=id_)).new) == 1


def test_new_findings_do_not_crowd_out_why_an_old_one_now_blocks(history):
    id_ = history.finding("nit")
    result = settled(history, finding(same_as=id_), *(finding("low", f"n{number}") for number in range(12)))
    assert ids(entry for _, entry in result.worsened) == [id_]


def test_only_a_complete_review_can_lower_a_severity(history):
    id_ = history.finding()
    assert settled(history, finding("low", same_as=id_)).kept == {id_: "low"}
    assert settled(history, finding("low", same_as=id_), is_complete=False).kept == {id_: "high"}


def test_a_writers_resolving_outlasts_a_repeat(history):
    id_ = history.finding()
    history.update(id_, resolved_by=WRITER)
    result = settled(history, finding(repeat_of=id_))
    assert (result.kept, result.new, len(result.reraised)) == ({}, [], 1)


@pytest.mark.parametrize("link", ["repeat_of", "same_as"])
def test_a_resolved_nit_that_has_become_a_blocker_is_a_new_finding(history, link):
    id_ = history.finding("nit")
    history.update(id_, resolved_by=WRITER)
    assert [len(settled(history, finding(severity, **{link: id_})).new) for severity in ("medium", "high")] == [0, 1]


@pytest.mark.parametrize("link", ["repeat_of", "same_as"])
def test_a_cleared_blocker_that_comes_back_blocks_again(history, link):
    id_ = answered(history)
    history.round(cleared=[id_])
    history.update(id_, resolved_by=US)
    assert len(settled(history, finding(**{link: id_})).new) == 1


def test_a_minimal_judge_does_not_cut_the_reviewers_links():
    judged = apply_judgement(Findings(findings=[finding(repeat_of="F1")]), Findings(findings=[finding("critical")]))
    assert judged.findings == (finding("critical", repeat_of="F1"),)


SEVERITIES = st.sampled_from(["critical", "high", "low"])


@settings(derandomize=True, max_examples=300)
@given(
    st.lists(st.tuples(SEVERITIES, st.booleans(), st.booleans()), min_size=1, max_size=6),
    st.lists(st.tuples(SEVERITIES, st.sampled_from(["repeat_of", "same_as"]), st.integers(0, 7)), max_size=14),
    st.booleans(),
)
def test_whenever_a_blocker_is_raised_something_blocks(earlier, raised, is_complete):
    history = History()
    history.round()
    cleared = []
    for severity, is_answered, is_cleared in earlier:
        id_ = answered(history, severity) if is_answered else history.finding(severity)
        if is_cleared:
            cleared.append(id_)
            history.update(id_, resolved_by=US)
    history.round(cleared=cleared)
    findings = [finding(severity, f"{n}", **{link: f"F{to:07x}"}) for n, (severity, link, to) in enumerate(raised)]
    result = settled(history, *findings, is_complete=is_complete)
    standing = [*result.kept.values(), *(each.finding.severity for each in result.new)]
    assert any(map(blocks, standing)) or not any(blocks(each.severity) for each in findings)
    assert len(result.reraised) + sum(each.earlier is not None for each in result.new) <= 2
    assert not set(result.kept) & set(ids(result.cleared))
