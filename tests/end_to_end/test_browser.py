import os
import re
import shutil
import signal

import psutil
import pytest
from playwright.sync_api import expect, sync_playwright
from support import free_port, listens, running, thetalab, wait_until

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
QUIET = [
    *("--disable-background-networking", "--disable-component-update", "--disable-sync"),
    *("--disable-quic", "--no-first-run", "--no-proxy-server"),
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


@pytest.mark.skipif("CI" not in os.environ and not CHROMIUM, reason="needs chromium")
def test_the_printed_links_open_the_table_the_comparison_a_curve_and_a_picture():
    port = free_port()
    with running("thetalab", "ui", "--port", port) as ui, sync_playwright() as playwright:
        table = next(line.strip() for line in ui.stdout if line.startswith("http"))
        listening = {
            connection.laddr
            for process in ui.children(recursive=True)
            for connection in process.net_connections()
            if connection.status == psutil.CONN_LISTEN
        }
        assert listening == {("127.0.0.1", port)}
        assert "in use" in thetalab("ui", "--port", port, status=2).stderr
        printed = thetalab("sweep", "train.lambda=0.3,3", "train.max_iter=20").stdout
        links = dict(re.findall(r"  ([\w ]+): (http\S+)", printed))
        assert links["All runs"] == table

        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET)
        page = browser.new_page(viewport={"width": 1500, "height": 1000})
        page.set_default_timeout(60_000)
        expect.set_options(timeout=60_000)

        page.goto(table)
        expect(page.get_by_role("link", name="sweep lambda")).to_be_visible()
        page.goto(links["This sweep"])
        expect(page.get_by_text("test_accuracy").first).to_be_visible()
        page.goto(links["The best compared"])
        expect(page.get_by_text("Comparing 2 Runs").first).to_be_visible()
        expect(page.get_by_text("lambda=0.3").first).to_be_visible()

        run = re.search(r"runs=%5B%22(\w+)", links["The best compared"])[1]
        trial = f"{table.partition('?')[0]}/{run}"
        page.goto(f"{trial}/model-metrics")
        chart = page.get_by_test_id("experiment-view-compare-runs-card").filter(
            has=page.get_by_title("cost", exact=True)
        )
        chart.scroll_into_view_if_needed()
        expect(chart.locator(".scatterlayer path.js-line").first).to_be_attached()
        page.goto(f"{trial}/artifacts/figures/hidden_layer.png")
        page.wait_for_function("[...document.images].some(image => image.naturalWidth == 636)")
        browser.close()

        ui.send_signal(signal.SIGTERM)
        assert ui.wait(60) == 0
        wait_until(lambda: not listens(port))
