import pytest

from undraft.rules.ci.workflows import read_workflow

JOBS = "\njobs:\n  test:\n    runs-on: ubuntu-latest\n"


@pytest.mark.parametrize(
    ("on", "push", "pull", "ready"),
    [
        ("push", "yes", "no", "no"),
        ("[push, pull_request]", "yes", "yes", "no"),
        ("{push: {branches: [main]}, pull_request: }", "maybe", "yes", "no"),
        ("{pull_request: {branches: [main]}}", "no", "yes", "no"),
        ("{pull_request: {branches: ['release/**']}}", "no", "no", "no"),
        ("{pull_request: {branches: ['ma?n', '!x']}}", "no", "maybe", "no"),
        ("{pull_request: {branches-ignore: main}}", "no", "no", "no"),
        ("{pull_request: {paths: ['docs/**']}}", "no", "maybe", "no"),
        ("{pull_request: {types: ready_for_review}}", "no", "no", "yes"),
        ("{pull_request: {types: [synchronize, ready_for_review]}}", "no", "maybe", "yes"),
        ("{pull_request: {types: [closed]}}", "no", "no", "no"),
        ("pull_request_target", "no", "maybe", "no"),
        ("{schedule: [{cron: '0 0 * * *'}]}", "no", "no", "no"),
    ],
)
def test_its_triggers_say_when_it_starts(on, push, pull, ready):
    workflow = read_workflow("ci.yml", f"on: {on}{JOBS}", "main")
    assert (workflow.on_push, workflow.on_pull, workflow.on_ready) == (push, pull, ready)


def test_a_file_saved_on_windows_reads_the_same():
    text = f"on: pull_request{JOBS}"
    assert read_workflow("ci.yml", "\ufeff" + text.replace("\n", "\r\n"), "main") == read_workflow(
        "ci.yml", text, "main"
    )


@pytest.mark.parametrize("text", ["", "on: [", "- on", "on: push", "on: push\njobs: [a]", "on: [[a]]" + JOBS, "\0"])
def test_a_file_that_makes_no_sense_promises_nothing(text):
    assert read_workflow("ci.yml", text, "main") is None


@pytest.mark.parametrize(
    ("filters", "starts"),
    [
        ("", "yes"),
        ("{branches: [main], tags: [v1]}", "yes"),
        ("{branches: [next]}", "no"),
        ("{branches-ignore: main}", "no"),
        ("{tags-ignore: [v1]}", "no"),
        ("{paths-ignore: [docs]}", "maybe"),
        ("{branches: [next], paths: [src]}", "no"),
    ],
)
def test_its_filters_say_whether_a_push_to_main_starts_it(filters, starts):
    assert read_workflow("ci.yml", f"on:\n  push: {filters}{JOBS}", None).on_push_to("main") == starts
