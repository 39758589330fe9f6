"""The live views' channel alone, under a clock that only the test moves."""

import pytest

from tests.browser.harness import ROOT

SCRIPT = (ROOT / "dsa_core/ui/live/channel.js").read_text().replace("export class", "class")


class Channel:
    def __init__(self, page):
        self.page = page
        page.clock.install(time=0)
        page.clock.pause_at(1)
        page.add_script_tag(content=SCRIPT)
        page.evaluate("""() => {
            window.posted = [];
            window.standing = "current";
            window.channel = new Channel((sent) => posted.push(sent), (now) => (standing = now));
            channel.begin("first");
        }""")

    def send(self, *requests):
        self.page.evaluate("(all) => all.forEach((each) => channel.send(each))", list(requests))

    def answer(self, seq, **more):
        reply = {"seq": seq} | more
        return self.page.evaluate("(r) => channel.receive({ channel: channel.id, ...r })", reply)

    def wait(self, milliseconds):
        self.page.clock.run_for(milliseconds)

    @property
    def posted(self):
        return self.page.evaluate("posted.map(({ seq, request }) => `${seq}${request}`).join(' ')")

    @property
    def standing(self):
        return self.page.evaluate("standing")


@pytest.fixture
def channel(page):
    return Channel(page)


def test_two_requests_fly_at_a_time_and_the_latest_always_goes(channel):
    channel.send("a", "b", "c", "d")
    assert channel.posted == "1a 2b"
    assert channel.answer(1) == "draw"
    assert channel.posted == "1a 2b 3d"
    assert channel.answer(3) == "settled"


def test_a_late_or_repeated_answer_or_another_views_is_not_drawn(channel):
    channel.send("a", "b")
    assert channel.answer(2, channel="another") == "skip"
    assert [channel.answer(seq) for seq in (2, 1, 2)] == ["settled", "skip", "skip"]


def test_a_slow_server_gets_one_request_at_a_time(channel):
    channel.send("a")
    channel.wait(200)
    channel.answer(1)
    channel.send("b", "c")
    assert channel.posted == "1a 2b"


def test_without_an_answer_the_view_fades_and_the_request_is_repeated(channel):
    channel.send("a")
    channel.wait(299)
    assert channel.standing == "current"
    channel.wait(1)
    assert channel.standing == "behind"
    channel.wait(5800)
    assert (channel.standing, channel.posted) == ("lost", "1a 2a 3a")
    assert channel.answer(3) == "settled"
    channel.wait(10_000)
    assert (channel.standing, channel.posted) == ("current", "1a 2a 3a")


def test_a_server_that_lost_its_state_gets_the_latest_request_again(channel):
    channel.send("a")
    channel.answer(1)
    channel.page.evaluate("channel.begin('second')")
    assert channel.posted == "1a 2a"
    assert channel.page.evaluate("posted[1].run") == "second"
