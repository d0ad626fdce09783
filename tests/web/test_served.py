"""A person in Chromium, and the real `undraft serve` behind the pages."""

import threading

from playwright.sync_api import expect

from tests.rig.puppet import Exits, writes
from tests.rig.serving import serve_briskly, stop
from tests.rig.stories import obeys, put_spec, run_spec, sets
from tests.rig.world import PATIENCE, TITLE

SLOW = {"timeout": PATIENCE * 1000}
PLAN = {"plan": "Add the tax **last**.", "criteria": ["The total adds up"]}


def test_a_person_approves_a_plan_and_watches_the_run_turn_ready(hub, agent, page):
    hub.configure(build={"plan": "human"})
    may_finish = threading.Event()

    def implement(call):
        may_finish.wait(PATIENCE)
        return writes({"app.py": "fixed\n"})(call)

    agent.plan, agent.implement = [PLAN], [implement]
    server = serve_briskly(hub)
    page.goto(server.link)
    expect(page.get_by_role("heading")).to_have_text("No runs yet")
    assert "token" not in page.url
    page.evaluate("window.isSamePage = true")

    assert hub.run("--detach").returncode == 0
    expect(page.locator("#needs-you")).to_contain_text("Add the tax last.", **SLOW)
    assert agent.roles == ["plan"]
    page.get_by_role("button", name="Approve plan").click()
    expect(page.locator("#working")).to_contain_text("Implementing the ticket", **SLOW)
    may_finish.set()
    expect(page.locator("#ready")).to_contain_text(TITLE, **SLOW)

    assert page.evaluate("isSamePage") and not hub.is_draft
    expect(page.get_by_role("link", name="Pull request")).to_have_attribute("href", hub.url)
    page.get_by_role("link", name=TITLE).click()
    expect(page.locator("#rounds summary :is(code, .badge)")).to_have_text(
        [hub.tip()[:7], "CI is green", "Review is clean"]
    )
    expect(page.locator("#timeline")).to_contain_text("With you")
    expect(page.locator("#cost .figure")).to_have_text("unknown")

    stop(hub, server)
    expect(page.get_by_role("alert")).to_contain_text("may be out of date")


def test_a_person_resumes_a_failed_run_after_unpausing(hub, agent, page):
    agent.implement = [Exits(1)]
    assert hub.run().returncode == 1
    agent.implement = [writes({"app.py": "fixed\n"})]
    page.goto(serve_briskly(hub).link)

    page.get_by_role("button", name="Pause all").click()
    expect(page.locator("#switched-off")).to_be_visible()
    page.get_by_role("button", name="Try again").click()
    expect(page.locator("#paused")).to_contain_text(TITLE, **SLOW)
    page.get_by_role("button", name="Unpause").click()

    expect(page.locator("#ready")).to_contain_text(TITLE, **SLOW)


def test_a_person_resolves_a_blocked_story_and_passes_a_checkpoint(local, agent, page):
    put_spec(local, {"id": "1", "done_checkpoint": True}, "2")
    agent.story = [sets("blocked", "intent gap"), obeys]
    assert run_spec(local).returncode == 3
    page.goto(serve_briskly(local).link)
    page.locator("#needs-you .title").click()

    expect(page.locator("#standing")).to_contain_text("intent gap")
    page.get_by_role("textbox").fill("Round down")
    page.get_by_role("button", name="Resolve").click()
    page.get_by_role("button", name="Approve and continue").click(**SLOW)

    expect(page.locator("#standing .badge")).to_have_text("Ready", **SLOW)
    expect(page.locator("#stories")).to_contain_text("1: Part 1 finished 2: Part 2 finished")
    assert "Round down" in agent.prompts("story")[1]
