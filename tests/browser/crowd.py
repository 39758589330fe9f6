"""Several visitors who drag at once, each with a silencing of their own."""

from dsa_core import Policy
from tests.browser.harness import SCREEN
from tests.browser.replay import Replay

# Moves a slider, and notes the silencing in every answer that arrives. It ends in the middle.
_DRAG = """(slider) => {
  const { channel } = document.querySelector(".live");
  const receive = channel.receive.bind(channel);
  window.seen = [];
  channel.receive = (data) => (seen.push(data.answer.panel.policy.silence), receive(data));
  const moveTo = (share) => {
    slider.value = +slider.min + (slider.max - slider.min) * share;
    slider.dispatchEvent(new Event("input"));
  };
  window.mover = setInterval(() => moveTo(0.5 + 0.4 * Math.sin(performance.now() / 700)), 16);
  window.release = () => {
    clearInterval(mover);
    moveTo(0.5);
    slider.dispatchEvent(new Event("change"));
  };
}"""
_SLIDERS = ("γ", "Threshold", "h_max")


class Crowd:
    def __init__(self, browser, address, size):
        self.errors, self.visitors = [], []
        for number in range(size):
            page = browser.new_context(viewport=SCREEN).new_page()
            page.on("pageerror", lambda error: self.errors.append(str(error)))
            self.visitors.append(Replay(page, f"{address}&silence={number + 1}"))

    def press(self):
        for number, visitor in enumerate(self.visitors):
            visitor.slider(_SLIDERS[number % len(_SLIDERS)]).evaluate(_DRAG)

    def release(self, forecast):
        """Check that each kept their own settings and has their figures. Returns their updates."""
        for visitor in self.visitors:
            visitor.page.evaluate("release()")
        updates = []
        for number, visitor in enumerate(self.visitors):
            link, seen = visitor.link(), visitor.page.evaluate("seen")
            policy = Policy(**{name: link[name] for name in Policy().settings() if name in link})
            assert {*map(float, seen), policy.silence} == {number + 1}
            visitor.expect_figures(forecast.metrics(policy).as_dict())
            self.errors += visitor.page.get_by_test_id("stException").all_inner_texts()
            updates.append(len(seen))
            visitor.page.context.close()
        assert not self.errors
        return updates
