import re
from contextlib import contextmanager

import pytest
import sqlalchemy as sa

from undraft.rules import events as e
from undraft.store.leases import Lease
from undraft.web.markup import markdown

DAY = 86400


def words(reply):
    assert reply.status_code == 200
    return " ".join(re.sub(r"<[^>]*>", " ", reply.text).split())


@contextmanager
def journal_reads(site):
    reads = []

    def note(_connection, _cursor, statement, *_):
        reads.extend(re.findall("FROM events", statement))

    sa.event.listen(site.store.engine, "before_cursor_execute", note)
    yield reads
    sa.event.remove(site.store.engine, "before_cursor_execute", note)


def test_an_empty_store_says_how_to_begin(site):
    assert "No runs yet" in words(site.get("/"))
    assert "No run is here" in words(site.get("/runs"))
    assert "No agent was called" in words(site.get("/costs"))


def test_the_board_puts_what_needs_a_person_first(site):
    site.scene("Asks").asks("Which currency?")
    site.scene("Is ready").turns_ready()
    site.scene("Is merged").turns_ready().stops("merged", "merged")
    site.scene("Waits").pushes()
    site.scene("Works").begins("implement")
    site.scene("Broke").stops("failed", "the agent crashed twice")
    pause = e.Pause(cause="claude", reason="the usage limit is reached", until=site.store.clock.now() + 600)
    Lease.take(site.store, site.scene("Sleeps").then(e.Paused(pause=pause)).id)
    site.store.pause(pause.cause, pause.reason, pause.until)

    board = words(site.get("/"))

    order = ["paused until", "2 runs need you", "Broke", "The agent crashed twice", "Asks", "Which currency?"]
    order += ["Works", "Waits", "Sleeps", "trying again at", "Is ready", "Is merged"]
    assert sorted(order, key=board.index) == order


def test_many_runs_are_paged_and_only_the_shown_journals_are_read(site):
    for number in range(1, 31):
        site.scene(f"Ticket-{number}-", number=number).parks("ci", "CI is red")

    with journal_reads(site) as reads:
        board = words(site.get("/"))
    first, second = (words(site.get(f"/runs?group=needs-you&page={page}")) for page in (1, 2))

    assert "30 runs need you" in board and len(reads) == board.count("Ticket-") == 8
    assert re.findall(r"Ticket-(\d+)", first + second) == [str(number) for number in range(30, 0, -1)]
    assert "Page 2 of 2" in second


def test_search_takes_its_words_literally(site):
    site.scene("Refund 100% of VAT", "acme/api")
    site.scene("Refund 100 orders", "acme/shop")

    assert "orders" not in words(site.get("/runs?q=100%25")) and "VAT" in words(site.get("/runs?q=100%25"))
    assert re.findall(r"Refund 100\S* \w+", words(site.get("/runs?q=SHOP+refund"))) == ["Refund 100 orders"]


def test_an_unchanged_page_is_answered_without_reading_a_journal(site):
    site.store.clock.moment = site.store.clock.moment // 60 * 60
    scene = site.scene().parks("ci", "CI is red")
    tags = {path: site.get(path).headers["etag"] for path in ("/", "/runs", "/costs", f"/runs/{scene.id}")}

    def statuses():
        return {site.get(path, **{"If-None-Match": tag}).status_code for path, tag in tags.items()}

    with journal_reads(site) as reads:
        assert statuses() == {304} and not reads
    scene.parks("ci", "CI is still red")
    assert statuses() == {200}


def test_a_run_shows_its_time_rounds_plan_log_and_cost(site):
    scene = site.scene(plan="human").plans("Round once.", after=60).then(e.PlanAccepted(by="you"), after=8 * 3600)
    scene.pushes(after=300).ci("red", after=120, excerpt="expected 3, got 2").revises("ci")
    scene.pushes(after=30, log="Edited app.py\n").ci(after=60).reviewed(
        ("nit", "b.py", "Wordy"), ("high", "a.py", "Off")
    )
    scene.parks("revisions", "1 finding still blocks")
    site.store.clock.moment += DAY

    reply = site.get(f"/runs/{scene.id}?call=3")
    page = words(reply)

    lanes = re.findall(r'<span>([\w ]+)</span>\s*<svg.*?"length">([^<]+)', reply.text, re.DOTALL)
    expected = {"Planning": "1m", "Implementing": "5m 30s", "CI": "3m", "Review": "1m 30s", "With you": "8h"}
    assert dict(lanes) == expected | {"Queue and git": "10s"}
    assert float(re.search(r'class="shortened"[^>]* width="([\d.]+)%', reply.text)[1]) < 20
    order = ["Round 2", "CI is green", "Review blocks", "a.py:41", "b.py:41", "Round 1", "CI is red", "expected 3"]
    assert sorted(order, key=page.index) == order
    assert "Round once." in page and "Edited app.py" in page and "Cost $2.75" in page


def test_an_unknown_cost_is_never_shown_as_zero(site):
    scene = site.scene().turns_ready(usd=None)
    silent = site.scene("Silent", "acme/docs").asks("Why?", usd=None)
    working = site.scene("Busy").begins("implement")

    pages = ["/", "/runs", "/costs", *(f"/runs/{one.id}" for one in (scene, silent, working))]
    board, listing, costs, partly, wholly, not_yet = texts = [words(site.get(path)) for path in pages]

    assert not any("$0.00 " in text for text in texts[:2] + texts[3:])
    assert board.count("cost unknown") == listing.count("cost unknown") == 3
    assert "Cost at least $0.50" in partly and "Cost unknown" in wholly and "Cost unknown" in not_yet
    assert "acme/docs 1 (1 unknown) unknown" in costs and "2 calls of unknown cost" in costs
    site.store.add_spend("github.example/acme/shop", 4.2, site.store.clock.now(), f"{working.id}/1")
    assert "Cost $4.20" in words(site.get(f"/runs/{working.id}"))


def test_the_chart_stacks_each_day_by_repository_to_scale(site):
    now = site.store.clock.now()
    for repository, usd, days_ago in [("shop", 1, 0), ("shop", 2, 0), ("api", 1, 0), ("api", 2, 3), ("api", 50, 20)]:
        site.store.add_spend(f"github.example/acme/{repository}", usd, now - days_ago * DAY)

    week = site.get("/costs?days=7")

    blocks = re.findall(r'y="([\d.]+)%" width="[\d.]+%" height="([\d.]+)%"><title>[^,]*, ([^<]*)', week.text)
    assert [(float(top), float(height), title) for top, height, title in blocks] == [
        (50, 50, "acme/api: $2.00"),
        (75, 25, "acme/api: $1.00"),
        (0, 75, "acme/shop: $3.00"),
    ]
    assert "$6.00 in 7 days" in words(week) and "$56.00 in 30 days" in words(site.get("/costs"))


def test_a_log_is_read_in_whole_lines_from_its_end(site):
    scene = site.scene().begins("implement", "".join(f"línea {number}\n" for number in range(20_000)))
    address = f"/runs/{scene.id}/logs/1"

    tail = site.get(f"{address}?after=0").json()
    with scene.log.open("a") as log:
        log.write("new\nunfini")

    assert tail["has_gap"] and re.fullmatch(r"(línea \d+\n)+", tail["text"]) and tail["text"].endswith("19999\n")
    assert site.get(f"{address}?after={tail['offset']}").json()["text"] == "new\n"
    whole = site.get(address)
    assert whole.text.startswith("línea 0\n") and whole.headers["content-type"].startswith("text/plain")
    scene.ends(1).log.unlink()
    assert "on the machine that made the call" in words(site.get(f"/runs/{scene.id}"))
    assert site.get(address).status_code == 404


def test_a_bad_address_is_explained(site):
    scene = site.scene()
    missing = ["/runs/none", "/runs/%00", "/runs?group=none", "/runs?page=0", f"/runs/{scene.id}/logs/9", "/none"]
    wrong = ["/runs?page=x", "/runs?page=" + "9" * 30, "/runs?q=%00", "/runs?q=" + "a" * 201, "/costs?days=1"]

    assert {site.get(path).status_code for path in missing} == {404}
    assert {site.get(path).status_code for path in wrong} == {400}
    assert "no such run" in site.get("/runs/none", Accept="text/html").text


@pytest.mark.parametrize(
    "text",
    [
        "<b>bold</b>",
        "[a](javascript:alert(1))",
        "[a](data:text/html,x)",
        "[a](/relative)",
        "[a](//elsewhere.example)",
        "<vbscript:x>",
        "[hidden]: https://elsewhere.example",
    ],
)
def test_markdown_leaves_what_is_unsafe_as_visible_text(text):
    assert markdown(text).unescape() == f"<p>{text}</p>\n" and markdown(text).count("<") == 2


def test_markdown_keeps_web_links_and_fetches_no_image():
    html = markdown("![chart](https://elsewhere.example/a.png)\n\n| a |\n| -: |\n| 1 |")
    assert '<a href="https://elsewhere.example/a.png" rel="noreferrer"' in html
    assert "<img" not in html and "<table>" in html and "style=" not in html
