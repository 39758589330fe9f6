"""The live views' own connection: whom it admits, and what follows when it breaks."""

import json

import pytest
from playwright.sync_api import expect
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from dsa_core.ui import live_socket
from dsa_core.ui.visitor import Visitor, by_token, kept
from tests.browser.harness import STREAMLIT, running_app
from tests.browser.replay import Replay

NOTE_SOCKETS = """window.sockets = [];
window.WebSocket = class extends WebSocket {
  constructor(...given) { super(...given); sockets.push(this); }
};"""


@pytest.mark.parametrize("token", [None, ["0" * 64]])
def test_only_a_visitors_token_opens_it(app, token):
    with pytest.raises(InvalidStatus, match="403"):
        connect(f"{app.replace('http', 'ws')}/live", subprotocols=token, proxy=None)


@pytest.mark.parametrize("which", ["/live", ""])
def test_an_input_that_meets_a_broken_connection_is_still_answered(page, app, dsa, which):
    page.add_init_script(NOTE_SOCKETS)
    replay = Replay(page, f"{app}/?threshold=0.02")
    page.evaluate(
        "(end) => sockets.forEach((each) => each.url.endsWith(end) && each.close())", which
    )
    replay.type("Threshold", 0.2)
    replay.expect_figures(dsa.json("evaluate", "circulatory", "mimic-iv-demo", "--threshold", 0.2))
    expect(replay.metrics).to_have_css("opacity", "1")


def test_the_pages_work_under_a_base_path(page):
    with running_app((*STREAMLIT, "--server.baseUrlPath=icu/dsa", "--server.port")) as address:
        expect(Replay(page, f"{address}/icu/dsa/").figure("event_recall")).to_contain_text("%")


def test_a_reply_is_the_visitors_own_and_a_fault_ends_nothing(caplog):
    def view(request):
        seen = kept("seen", list)
        seen.append(1 / request)
        return {"answer": seen}

    def ask(token, request, run="now"):
        sent = {"run": run, "channel": "c", "seq": 1, "request": request}
        reply = live_socket._reply(token, json.dumps(sent))
        return reply and json.loads(reply)

    one, other = Visitor(views={"now": view}), Visitor(views={"now": view})
    by_token.update({"one": one, "other": other})
    assert ask("one", 0)["fault"]
    assert "ZeroDivisionError" in caplog.text
    assert ask("one", 8, run="earlier") == ""
    assert (ask("one", 2)["answer"], ask("other", 4)["answer"]) == ([0.5], [0.25])
    del other
    assert ask("other", 4) is None
