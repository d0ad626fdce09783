"""The pages in Chromium, while the test writes the journal."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from playwright.sync_api import expect

from undraft.rules import events as e

MARKUP = '<img src=x onerror="document.title=1"></pre></textarea><script>document.title=1</script>{{ 7*7 }}'


def test_updates_keep_what_is_being_typed_even_when_its_card_goes(site, page):
    asking = site.scene("Export orders").asks("Which format?")
    page.goto(site.link)
    box = page.get_by_role("textbox")
    box.fill("CSV, with a hea")
    page.reload()
    box.press("End")

    site.scene("A newer one").plans()
    expect(page).to_have_title("(2) Needs you · Undraft")
    page.keyboard.type("der")
    expect(box).to_have_value("CSV, with a header")

    asking.then(e.Instructed(by="someone", text="JSON"))
    expect(page.locator("#unsent")).to_contain_text("“Export orders” has moved on")
    page.keyboard.type(" row")
    page.keyboard.press("Control+Enter")
    expect(page.locator("#toast")).to_have_text("Sent.")
    assert [said.text for said in asking.run.inbox.values()] == ["CSV, with a header row"]
    expect(box).to_have_count(0)


def test_a_refused_reply_stays_in_its_box(site, page):
    site.scene().asks("Which format?")
    page.goto(site.link)
    page.get_by_role("textbox").fill("   ")
    page.get_by_role("button", name="Send answer").click()

    expect(page.locator("#toast")).to_contain_text("The reply is empty")
    expect(page.get_by_role("textbox")).to_have_value("   ")


def test_a_plan_that_changes_under_the_pointer_cannot_be_approved_at_once(site, page):
    scene = site.scene(plan="human").plans("The first plan.")
    page.goto(site.link)
    page.evaluate("""() => new MutationObserver(() => {
        const button = document.querySelector(".gate button");
        if (document.body.textContent.includes("second plan")) window.wasHeld ??= button.disabled;
    }).observe(document.body, { subtree: true, characterData: true, childList: true })""")

    scene.then(e.Instructed(by="someone", text="No.")).plans("The second plan.")

    expect(page.locator(".gate.changed")).to_contain_text("The second plan.")
    assert page.evaluate("wasHeld")
    page.get_by_role("button", name="Approve plan").click()
    expect(page.locator("#toast")).to_have_text("Approved.")


def test_the_log_grows_in_place_and_moves_on_to_the_next_call(site, page):
    scene = site.scene().begins("implement", "one\n")
    page.goto(site.link)
    page.get_by_role("link", name="Totals are wrong").click()
    page.get_by_text("Ticket", exact=True).click()

    with scene.log.open("a") as log:
        log.write("two\n")
    expect(page.locator(".log")).to_have_text("one\ntwo\n")
    scene.ends(0.5).begins("review", "three\n")
    expect(page.locator(".log")).to_have_text("three\n")
    expect(page.get_by_text("Fix it.")).to_be_visible()


def test_hostile_and_unbroken_text_stays_text_and_fits_a_phone(site, page):
    text = f"{MARKUP} {'W' * 150} [a](javascript:alert(1)) ![b](/static/icon.svg)"
    scene = site.scene(text, f"acme/{'long' * 25}", text=text).plans(text, [text]).then(e.PlanAccepted(by=text))
    scene.pushes().ci("red", check=text, excerpt=text, url="javascript:alert(1)").reviewed(("high", text, text))
    scene.begins("triage", text + "\n").ends(1).parks("ci", text)
    site.scene(text).asks(text)
    site.scene(text).turns_ready()
    site.store.pause("claude", text, site.store.clock.now() + 60)
    page.set_viewport_size({"width": 340, "height": 700})
    page.goto(site.link)

    for path in ("/", "/runs", "/costs", f"/runs/{scene.id}"):
        page.goto(site.origin + site.base + path)
        page.evaluate("document.querySelectorAll('details').forEach((fold) => (fold.open = true))")
        expect(page.locator("main")).to_contain_text(MARKUP)
        expect(page.locator("main :is(img, script, a[href^=javascript])")).to_have_count(0)
        assert page.evaluate("document.documentElement.scrollWidth") == 340, path


def test_a_server_on_another_port_gets_no_cookie_and_cannot_send_a_form(site, page):
    scene, heard = site.scene().plans(), []
    form = (
        f'<form method="post" action="{site.origin}{site.base}/runs/{scene.id}/cancel"><button name="seen" value="1">'
    )

    class Neighbour(BaseHTTPRequestHandler):
        def do_GET(self):
            heard.append(self.headers["Cookie"])
            self.wfile.write(f"HTTP/1.0 200 OK\r\nContent-Type: text/html\r\n\r\n{form}Go".encode())

    with ThreadingHTTPServer(("127.0.0.1", 0), Neighbour) as neighbour:
        threading.Thread(target=neighbour.serve_forever, args=(0.02,), daemon=True).start()
        page.goto(site.link)
        page.goto(f"http://127.0.0.1:{neighbour.server_port}/")
        neighbour.shutdown()
    page.get_by_role("button").click()

    expect(page.locator("main")).to_contain_text("came from another site")
    assert set(heard) == {None} and not scene.run.is_ending


def test_the_bare_address_asks_for_the_token_once(site, page):
    page.goto(site.origin)
    page.get_by_label("Token").fill(site.token)
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading")).to_have_text("No runs yet")
    page.wait_for_load_state()

    page.goto(site.origin, wait_until="commit")
    expect(page.get_by_role("heading")).to_have_text("No runs yet")


def test_forms_work_without_scripts(site, browser):
    scene = site.scene().plans()
    with browser.new_context(java_script_enabled=False) as context:
        page = context.new_page()
        page.goto(site.link)
        page.get_by_text("Cancel run", exact=True).click()
        page.get_by_role("button", name="Yes, cancel run").click()
        expect(page.locator("#journal")).to_contain_text("cancelled by the operator")
    assert scene.run.is_ending
