"""What one suite, run, job or status on GitHub comes to, in our own words."""

from undraft.forges.github.replies import Json
from undraft.rules.ci.look import Check, Source, State, Suite

ACTIONS = "github-actions"

_CONCLUSIONS: dict[str, State] = {
    "success": "passed",
    "neutral": "passed",
    "skipped": "skipped",
    "cancelled": "cancelled",
}
_STATUS_STATES: dict[str, State] = {"success": "passed", "pending": "running"}
_BILLING_SIGNS = ("account payments have failed", "spending limit", "billing issue", "actions budget")
_LOST_RUNNER_SIGNS = ("lost communication with the server", "received a shutdown signal", "not acquired by runner")


def state_of(thing: Json) -> State:
    """Of a suite, a run, a check run or a job. A conclusion that we do not know is no pass."""
    if thing["status"] != "completed" or thing["conclusion"] is None:
        return "running"
    return _CONCLUSIONS.get(thing["conclusion"], "failed")


def run_state(run: Json) -> State:
    return "needs_approval" if "action_required" in (run["status"], run["conclusion"]) else state_of(run)


def app_of(suite: Json) -> str:
    return str((suite["app"] or {}).get("slug", ""))


def app_suite(suite: Json, checks: list[Check]) -> Suite:
    is_actions = app_of(suite) == ACTIONS
    is_empty = not checks and not suite["latest_check_runs_count"]
    return Suite(
        source=Source(kind="app", name=app_of(suite)),
        name=(suite["app"] or {}).get("name") or "an app",
        state=run_state(suite) if is_actions else unless_a_check_failed(state_of(suite), checks),
        checks=tuple(checks),
        is_idle=is_empty and suite["status"] in ("queued", "requested") and not is_actions,
    )


def unless_a_check_failed(state: State, checks: list[Check]) -> State:
    """Only a job can be allowed to fail. Another check counts, whether or not its suite's conclusion shows it."""
    return "failed" if state in ("passed", "skipped") and any(check.state == "failed" for check in checks) else state


def check_from_run(run: Json) -> Check:
    title = run["output"]["title"] or ""
    return Check(
        name=run["name"],
        state=_unless_left_for_draft(state_of(run), title),
        url=run["html_url"] or run["details_url"] or "",
        id=f"check:{run['id']}",
        summary=title,
    )


def check_from_status(status: Json) -> Check:
    description = status["description"] or ""
    return Check(
        name=status["context"],
        state=_unless_left_for_draft(_STATUS_STATES.get(status["state"], "failed"), description),
        url=status["target_url"] or "",
        id=f"status:{status['id']}",
        summary=description,
    )


def _unless_left_for_draft(state: State, words: str) -> State:
    """A status cannot be skipped, so services pass it and say that they left the draft alone."""
    return "skipped" if state == "passed" and "draft" in words.lower() else state


def failed_step(job: Json) -> str:
    return next((step["name"] for step in job.get("steps") or () if step["conclusion"] == "failure"), "")


def check_from_job(job: Json, said: str) -> Check:
    step = failed_step(job)
    check = Check(
        name=job["name"],
        state=state_of(job),
        url=job["html_url"] or "",
        id=f"job:{job['run_id']}:{job['id']}",
        can_rerun=True,
        summary=f"Failed in the step: {step}" if step else said,
    )
    if any(sign in said.lower() for sign in _LOST_RUNNER_SIGNS):
        return check.model_copy(update={"state": "failed", "trouble": "lost_runner"})
    # Where the token cannot read the note, a failure with no runner and no step is the only sign.
    never_began = check.state == "failed" and not said and not job.get("steps") and not job["runner_id"]
    if never_began or any(sign in said.lower() for sign in _BILLING_SIGNS):
        return check.model_copy(update={"trouble": "billing"})
    return check
