import csv
import http.client
import io
import json
import shlex
import shutil
import signal
from pathlib import Path

import numpy as np
import psutil
import pytest
from PIL import Image, ImageDraw
from playwright.sync_api import expect
from support import fitted, in_process, running, thetalab, write_table

import thetalab as tl
from thetalab.config.overrides import Composer
from thetalab.draw import Board

TURN = np.linspace(0, 2 * np.pi, 16)
ZERO = np.column_stack([0.5 + 0.2 * np.sin(TURN), 0.5 - 0.3 * np.cos(TURN)]).tolist()
SEVEN = [(0.28, 0.25), (0.5, 0.25), (0.72, 0.25), (0.6, 0.55), (0.48, 0.85)]


def address(server):
    return next(line.strip() for line in server.stdout if line.startswith("http"))


@pytest.fixture(scope="module")
def served(tmp_path_factory, default_model):
    shutil.copy(default_model, folder := tmp_path_factory.mktemp("draw"))
    with running("thetalab", "draw", "model.npz", cwd=folder) as server:
        yield address(server), folder, server


def on_the_pad(page, points):
    box = page.locator("#pad").bounding_box()
    return [(box["x"] + x * box["width"], box["y"] + y * box["height"]) for x, y in points]


def draw(page, points):
    start, *rest = on_the_pad(page, points)
    page.mouse.move(*start)
    page.mouse.down()
    for point in rest:
        page.mouse.move(*point)
    page.mouse.up()


def png(points):
    picture, file = Image.new("L", (280, 280), 255), io.BytesIO()
    ImageDraw.Draw(picture).line([(280 * x, 280 * y) for x, y in points], 0, 14, "curve")
    picture.save(file, "png")
    return file.getvalue()


def post(url, path, body, **headers):
    connection = http.client.HTTPConnection(url.split("/")[2], timeout=60)
    connection.request("POST", path, body, headers)
    reply = connection.getresponse()
    return reply.status, reply.read().decode()


def test_drawings_are_read_at_once_and_saved_as_a_folder_that_trains(served, browser):
    url, folder, _ = served
    page, requests, errors = browser.new_page(), [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("pageerror", lambda error: errors.append(error))
    page.on("console", lambda message: errors.append(message.text))
    page.goto(url)
    expect(page.locator("#bars li")).to_have_count(10)
    for digit, points in (("0", ZERO), ("7", SEVEN)):
        draw(page, points)
        expect(page.locator("#answer")).to_have_text(digit, timeout=30_000)
        expect(page.locator("#units canvas")).to_have_count(25)
        page.get_by_role("button", name=f"Save as {digit}").click()
        expect(page.locator("#answer")).to_have_text("?", timeout=30_000)
    assert errors == []
    assert all(request.startswith(url) for request in requests)

    for _ in range(5):
        for digit, points in ((0, ZERO), (7, SEVEN)):
            assert post(url, f"/save/{digit}", png(points), Origin=url[:-1])[0] == 200
    assert "(12 of 12)" in thetalab("predict", "model.npz", "drawings", cwd=folder).stderr
    own = fitted(f"data.source={folder / 'drawings'}")
    assert (own.task.names, own.schema.like_mnist) == (("0", "7"), True)


@pytest.fixture
def phone(served, browser):
    """The page on a narrow touch screen, and a function that draws on it with a finger."""
    screen = {"width": 340, "height": 700}
    with browser.new_context(viewport=screen, has_touch=True, is_mobile=True) as context:
        page = context.new_page()
        page.goto(served[0])
        expect(page.locator("#bars li")).to_have_count(10)
        session = context.new_cdp_session(page)

        def stroke(points, resting=()):
            """A second finger lands at `resting` once the first has begun."""
            page.locator("#pad").scroll_into_view_if_needed()
            second = [{"x": x, "y": y, "id": 1} for x, y in on_the_pad(page, resting)]
            for i, (x, y) in enumerate(on_the_pad(page, points)):
                fingers = [{"x": x, "y": y, "id": 0}, *(second if i else [])]
                event = {"type": "touchMove" if i else "touchStart", "touchPoints": fingers}
                session.send("Input.dispatchTouchEvent", event)
            page.wait_for_timeout(200)  # or Chromium sees a fling, which swallows the next tap
            session.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})

        yield page, stroke


def test_a_finger_draws_on_a_phone_and_nothing_overflows(phone):
    page, stroke = phone
    stroke(SEVEN)
    expect(page.locator("#answer")).to_have_text("7", timeout=30_000)
    expect(page.locator("#answer")).to_be_in_viewport()
    assert page.evaluate("() => [document.documentElement.scrollWidth, scrollY]") == [340, 0]


def test_a_second_finger_draws_nothing(phone):
    page, stroke = phone
    stroke(SEVEN, resting=[(0.1, 0.9)])
    expect(page.locator("#answer")).to_have_text("7", timeout=30_000)
    page.get_by_role("button", name="Undo").tap()
    expect(page.locator("#answer")).to_have_text("?")


def test_saving_keeps_the_hint_and_the_next_stroke_clears_the_confirmation(phone):
    page, stroke = phone
    stroke(SEVEN)
    page.get_by_role("button", name="Save as 7").tap()
    expect(page.locator("#saved")).to_contain_text("Saved as", timeout=30_000)
    expect(page.get_by_text("thetalab run data.extra=drawings")).to_be_visible()
    stroke(ZERO)
    expect(page.locator("#saved")).to_be_empty()


@pytest.mark.parametrize("folder", ["my drawings", "Ann's (2)", "ann, bob"])
def test_the_hints_command_names_the_folder_whatever_its_name(default_model, folder):
    command = Board(tl.load_model(default_model), Path(folder)).about()["command"]
    assert Composer().config(shlex.split(command)[2:]).data.extra == folder


def test_the_page_gets_the_same_answer_as_predict(served):
    url, folder, _ = served
    Path("seven.png").write_bytes(png(SEVEN))
    [row] = csv.DictReader(thetalab("predict", folder / "model.npz", "seven.png").stdout.split())
    shares = json.loads(post(url, "/predict", png(SEVEN), Origin=url[:-1])[1])["probabilities"]
    assert (str(np.argmax(shares)), f"{max(shares):.4f}") == (row["label"], row["probability"])


def test_the_answer_follows_the_models_threshold(tmp_path):
    for digit, points in (("0", ZERO), ("7", SEVEN)):
        (tmp_path / "two" / digit).mkdir(parents=True)
        for i in range(8):
            (tmp_path / "two" / digit / f"{i}.png").write_bytes(png(np.add(points, i / 200)))
    board = Board(fitted("data.source=two", "model.threshold=1e-9"), tmp_path)
    answer = board.answer(png(ZERO))
    assert (np.argmax(answer["probabilities"]), answer["best"]) == (0, 1)


def test_only_its_own_page_can_make_it_write(served):
    url, folder, server = served
    before, ours = set(folder.rglob("*")), url[:-1]
    for path, body, headers, status in [
        ("/save/3", png(SEVEN), {}, 403),
        ("/save/3", png(SEVEN), {"Origin": "null"}, 403),
        ("/save/3", png(SEVEN), {"Origin": "http://127.0.0.1:1"}, 403),
        ("/save/3", png(SEVEN), {"Origin": "http://a.invalid", "Host": "a.invalid"}, 400),
        ("/save/../3", png(SEVEN), {"Origin": ours}, 404),
        ("/save/10", png(SEVEN), {"Origin": ours}, 422),
        ("/save/3", png([(2, 2), (3, 3)]), {"Origin": ours}, 422),
        ("/save/3", b"no picture", {"Origin": ours}, 422),
        ("/save/3", b"", {"Origin": ours, "Content-Length": "900000000"}, 413),
    ]:
        assert post(url, path, body, **headers)[0] == status
    assert set(folder.rglob("*")) == before
    listening = [c.laddr.ip for c in server.net_connections() if c.status == psutil.CONN_LISTEN]
    assert listening == ["127.0.0.1"]


def test_a_busy_port_and_a_model_of_a_table_get_messages(served):
    url, folder, _ = served
    busy = thetalab("draw", folder / "model.npz", "--port", url.split(":")[2][:-1], status=2)
    assert "Try another --port" in busy.stderr
    write_table(Path("table.csv"))
    fitted("data.source=table.csv").save("table.npz")
    assert "classifies images" in thetalab("draw", "table.npz", status=2).stderr


def test_with_no_model_it_trains_one_whatever_the_project_and_ctrl_c_ends_it():
    in_process("init", ".", "model.threshold=f1", "data.task=regression")
    with running("thetalab", "draw") as server:
        url = address(server)
        shares = json.loads(post(url, "/predict", png(ZERO), Origin=url[:-1])[1])["probabilities"]
        assert np.argmax(shares) == 0
        server.send_signal(signal.SIGTERM)
        assert server.wait(30) == 0
