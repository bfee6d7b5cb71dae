"""What the printed links show in a new browser on a laptop's screen, and the report offline."""

import os
import re
import signal
import threading
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import pytest
from playwright.sync_api import expect
from support import (
    free_port,
    listens,
    read_csv,
    running,
    thetalab,
    untracked_run,
    wait_until,
    write_table,
)

from thetalab.tracking.server import answers

SCREEN = {"width": 1280, "height": 800}
PHONE = {"width": 390, "height": 800}
MARKUP = "<img src=x onerror=alert(1)>", "</td><script>alert(2)</script>", "=a&amp;b"


expect.set_options(timeout=45_000)


def drain(server):
    """Its messages go to a file, since a full pipe would block it."""
    log = Path("server.log").resolve()

    def copy():
        with suppress(ValueError, OSError), log.open("a", buffering=1) as file:
            file.writelines(os.fdopen(os.dup(server.stdout.fileno())))

    threading.Thread(target=copy, daemon=True).start()


@contextmanager
def local_store():
    port = free_port()
    with running("thetalab", "ui", "--port", port) as ui:
        link = next(line.strip() for line in ui.stdout if line.startswith("http"))
        drain(ui)
        listening = {
            connection.laddr
            for process in ui.children(recursive=True)
            for connection in process.net_connections()
            if connection.status == psutil.CONN_LISTEN
        }
        assert listening == {("127.0.0.1", port)}
        assert "in use" in thetalab("ui", "--port", port, status=2).stderr
        yield link
        ui.send_signal(signal.SIGTERM)
        assert ui.wait(60) == 0
        wait_until(lambda: not listens(port))


def visit(page, link):
    page.goto("about:blank")
    page.goto(link)


def visit_charts(page, link):
    """The server fails some requests that arrive together, and a user would reload too."""
    for _ in range(3):
        visit(page, link)
        with suppress(AssertionError):
            return expect(page.locator("img.rc-image-img").first).to_be_attached(timeout=40_000)


def sees(locator):
    expect(locator.first).to_be_in_viewport(ratio=0.5)
    return locator.first.bounding_box()


def sees_picture(image):
    expect(image).to_have_js_property("complete", True)
    assert image.evaluate("image => image.naturalWidth") > 100
    return sees(image)


@pytest.mark.long
def test_each_printed_link_opens_on_what_matters(browser):
    with local_store() as all_runs, browser.new_context(viewport=SCREEN) as context:
        run = re.search(r"http\S+", thetalab("run", "train.max_iter=12").stderr)[0]
        grid = "train.lambda=30,0.3,200", "train.max_iter=20", "--out", "out"
        links = dict(re.findall(r"  ([\w ]+): (http\S+)", thetalab("sweep", *grid).stdout))
        assert list(links) == ["Its trials", "Hidden layers and curves", "Its report"]
        ranked = read_csv(Path("out/summary.csv"))
        names = [f"λ={row['train.lambda']}" for row in ranked]
        best = float(ranked[0]["validation_accuracy_mean"])
        page = context.new_page()
        page.set_default_timeout(90_000)
        frame = page.frame_locator("iframe.mlflow-html-iframe")

        visit(page, run)
        sees(frame.get_by_text("The test accuracy is"))
        sees(frame.get_by_role("cell", name="accuracy"))
        for caption in ("The cost at each iteration", "The first layer's weights"):
            (picture := frame.get_by_alt_text(caption)).scroll_into_view_if_needed()
            assert sees_picture(picture)["width"] > 330

        visit(page, links["Its trials"])
        heights = [sees(page.get_by_role("link", name=re.compile(f"{n}$")))["y"] for n in names]
        assert heights == sorted(heights)
        sees(page.get_by_role("link", name=f"★ {names[0]}"))
        sees(page.get_by_role("gridcell", name=str(best)[:5]))
        sees(page.get_by_role("gridcell", name="200", exact=True))

        visit_charts(page, links["Hidden layers and curves"])
        layers = page.locator("img.rc-image-img")
        expect(layers).to_have_count(3)
        assert len({sees_picture(layer)["y"] for layer in layers.all()}) == 1
        card = page.get_by_test_id("experiment-view-compare-runs-card").first
        places = [sees(card.get_by_text(re.compile(f"{name}$")))["x"] for name in names]
        assert places == sorted(places)
        expect(page.get_by_text("hidden_layer_by_iteration")).to_have_count(0)

        visit(page, links["Its report"])
        sees(frame.get_by_text(f"Best: lambda={ranked[0]['train.lambda']}"))
        sees(frame.get_by_text(f"Its validation accuracy is {best:.2%}"))

        visit(page, all_runs)
        sees(page.get_by_role("link", name="#1 digits it=12"))
        page.get_by_role("link", name="#2 sweep λ").click()
        expect(page.get_by_text(f"Its validation accuracy is {best:.2%}")).to_be_visible()

        visit_charts(page, all_runs.replace("TABLE", "CHART"))
        cards = page.get_by_test_id("experiment-view-compare-runs-card")
        card = cards.filter(has_text="by_iteration")
        cards.first.wait_for()
        page.mouse.move(912, 500)  # the cards' margin: a card is drawn only once it is in view
        wait_until(lambda: card.count() or page.mouse.wheel(0, 150) or page.wait_for_timeout(500))
        card.scroll_into_view_if_needed()
        expect(card.locator("img.rc-image-img").first).to_be_visible()
        with page.expect_response(re.compile("by_iteration%2Bstep%2B3%2B")) as later:
            card.get_by_role("slider").press("ArrowRight")
        assert later.value.ok


@pytest.mark.long
def test_a_sweeps_report_opens_from_a_shared_server_and_fits_a_phone(browser):
    Path("site").mkdir()
    port = free_port()
    command = "mlflow", "server", "--workers", "1", "--port", port
    env = {"MLFLOW_TRACKING_URI": f"http://127.0.0.1:{port}"}
    with running(*command, cwd="site", MLFLOW_SERVER_ENABLE_JOB_EXECUTION="false") as server:
        drain(server)
        wait_until(lambda: answers(port))
        grid = "model.hidden=5,10", "train.lambda=1,200", "train.max_iter=10"
        printed = thetalab("sweep", *grid, **env).stdout
        with browser.new_context(viewport=SCREEN) as context:
            page = context.new_page()
            visit(page, re.search(r"Its report: (\S+)", printed)[1])
            frame = page.frame_locator("iframe.mlflow-html-iframe")
            sees(frame.get_by_text(re.search("Best: .*", printed)[0]))
            effects = frame.get_by_alt_text("Which settings matter")
            effects.scroll_into_view_if_needed()
            sees_picture(effects)
        thetalab("report", **env)

    with browser.new_context(viewport=PHONE, offline=True) as context:
        page = context.new_page()
        page.goto(Path("report.html").resolve().as_uri())
        for cell in page.locator(".ranking td:visible").all():
            box = cell.bounding_box()
            assert box["x"] + box["width"] <= PHONE["width"]
        for chart in page.locator(".gallery").first.locator("img").all():
            assert chart.evaluate("image => image.width / image.naturalWidth") > 0.6


def test_the_report_opens_offline_sorts_by_number_and_keeps_text_as_text(browser):
    table = Path("<b>table.csv")
    write_table(table, names=MARKUP)
    for l2 in (2, 10, 0.5):
        overrides = [f"data.source={table}", f"train.lambda={l2}", "train.max_iter=8"]
        untracked_run(*overrides, out=f"run {l2}")
    thetalab("report", "run 2", "run 10", "run 0.5", "./run 2", "--out", "report.html")

    with browser.new_context(viewport=SCREEN, offline=True) as context:
        page, events = context.new_page(), []
        page.on("dialog", lambda dialog: events.append(dialog.message))
        page.on("request", lambda request: events.append(request.url))
        page.on("pageerror", events.append)
        page.goto(address := Path("report.html").resolve().as_uri())
        sees(page.get_by_role("heading", name=f"on {table}"))
        sees(page.get_by_text(re.compile("Best: ")))
        for name in MARKUP:
            expect(page.get_by_role("cell", name=name, exact=True)).to_have_count(3)
        assert (
            page.evaluate("[...document.images].filter(i => i.naturalWidth).length")
            == len(page.locator("img").all())
            > 12
        )
        expect(page.get_by_text("train.lambda=10 train.max_iter=8")).to_be_visible()
        column = page.locator("table").first.locator("td:last-child")
        for order in (["0.5", "2", "10"], ["10", "2", "0.5"]):
            page.get_by_role("button", name="train.lambda").click()
            assert column.all_inner_texts() == order
        assert events == [address]
