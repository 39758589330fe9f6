"""The Ward page, as a user handles it."""

from tests.browser.replay import Replay


class Ward(Replay):
    DRAWN = ".tile:not(.empty) .age:not(:empty)"

    def tiles(self):
        """By stay, in their order on the page: what its tile says, and its classes."""
        self.settle()
        return dict(
            self.page.locator(".tile:not(.empty)").evaluate_all(
                """(tiles) => tiles.map((tile) => [tile.querySelector(".id").textContent, {
                  kind: tile.className,
                  ...Object.fromEntries(["b", ".value", ".state", ".age", ".next"].map(
                    (part) => [part.replace(".", ""), tile.querySelector(part).textContent])),
                }])"""
            )
        )

    def go_to(self, time):
        self.part("clock").fill(time)
        self.part("clock").press("Enter")
        self.settle()
