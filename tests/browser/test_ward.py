"""The Ward page in a real browser."""

import re
import shutil

import pandas as pd
import pytest
from playwright.sync_api import expect

from dsa_core import Policy, Watcher
from dsa_core.data.mapping import Mapping
from dsa_core.support.numerals import percent
from tests.browser.replay import Replay
from tests.browser.ward import Ward
from tests.ward.conftest import NOW, current_patients, exported, imported, logged

pytestmark = pytest.mark.slow
SAMPLE = "ward?model=circulatory&cohort=mimic-iv-demo&split=all"


@pytest.fixture
def own(home):
    """A place among the user's cohorts, which is cleared again."""
    yield home / "cohorts" / "our-unit"
    shutil.rmtree(home / "cohorts" / "our-unit")


def expect_as_the_command(tiles, board):
    assert list(tiles) == [each["stay_id"] for each in board["patients"]]
    for tile, patient in zip(tiles.values(), board["patients"], strict=True):
        hidden = patient["stale"] or patient["status"] in ("event", "unscored")
        assert tile["value"] == ("–" if hidden else percent(patient["risk"]))
        assert ("alarm" in tile["kind"]) == patient["alarm"]
        assert ("stale" in tile["kind"]) == patient["stale"]


def test_tiles_follow_the_clock_and_the_sliders_and_back_returns(app, page, dsa):
    ward = Ward(page, f"{app}/{SAMPLE}&threshold=0.01&silence=4&at=50")
    words = "ward", "circulatory", "mimic-iv-demo", "--silence", 4, "--threshold"
    expect(ward.part("clock")).to_have_value("Day 3, 02:00")
    expect(ward.part("note")).to_contain_text("An arrangement")
    expect_as_the_command(ward.tiles(), dsa.json(*words, 0.01, "--at", 50))

    # While the slider is still held.
    list(ward.drag("Threshold", [0.5, 0.01]))
    page.wait_for_function("document.querySelectorAll('.tile:is(.alarm, .silenced)').length > 9")
    page.mouse.up()
    ward.type("Threshold", 0.005)
    ward.go_to("Day 9, 05:00")
    expect_as_the_command(tiles := ward.tiles(), dsa.json(*words, 0.005, "--at", 197))
    night = [dsa.json(*words, 0.005, "--at", hour)["patients"] for hour in range(187, 198)]
    alarms = sum(each["alarm"] for patients in night for each in patients)
    expect(ward.part("shiftCount")).to_have_text(f"{alarms} alarms so far")
    expect(ward.part("shiftName")).to_have_text("Night shift, 19:00 to 07:00")

    assert not any(tile["next"] for tile in tiles.values())
    expect(ward.part("shiftAlarms")).not_to_contain_text("false")
    page.get_by_label("Show what happened next").check()
    assert all(tile["next"] or "event" in tile["kind"] for tile in ward.tiles().values())
    ward.click("By urgency")
    kinds = [
        "calm" not in tile["kind"] or "stale" in tile["kind"] for tile in ward.tiles().values()
    ]
    assert kinds[0]
    assert not kinds[-1]

    before = ward.tiles()
    for back in (page.go_back, lambda: ward.click("Back")):
        page.locator(".tile").first.click()
        assert Replay(page).link()["stay"] == next(iter(before))
        back()
        assert Ward(page).tiles() == before
    page.reload()
    assert Ward(page).tiles() == before

    ward.part("speed").select_option("12")
    ward.click("Play")
    expect(ward.part("clock")).to_have_value(re.compile("Day 1[1-9]"))
    ward.click("Pause")
    at = ward.link()["at"]
    expect_as_the_command(
        dict(sorted(ward.tiles().items())), by_id(dsa.json(*words, 0.005, "--at", at))
    )


def by_id(board):
    return {"patients": sorted(board["patients"], key=lambda each: each["stay_id"])}


def test_current_patients_open_now_in_their_beds_on_a_phone(app, page, own, tmp_path):
    stays, values = current_patients()
    stays.loc[0, "bed"] = "<b>Side room</b>"
    imported(tmp_path, stays, values).save(own)
    page.set_viewport_size({"width": 390, "height": 844})
    ward = Ward(page, f"{app}/ward?cohort=our-unit")
    expect(ward.part("clock")).to_have_value("2026-03-10 12:00")
    tiles = ward.tiles()
    assert {stay: tile["b"] for stay, tile in tiles.items()} == dict(
        zip(stays["stay_id"], stays["bed"], strict=True)
    )
    assert [tiles["P03"][part] for part in ("value", "age")] == ["–", "9 h old"]
    assert [stay for stay, tile in tiles.items() if "stale" in tile["kind"]] == ["P03"]
    assert page.locator(".live").evaluate("(view) => view.scrollWidth <= view.clientWidth")
    ward.go_to("at noon")
    expect(ward.part("wardProblem")).to_contain_text("no date and time")


def test_a_log_keeps_up_by_itself_and_goes_stale(app, page, own, tmp_path):
    stays, values = current_patients(4)
    early = NOW - pd.Timedelta(hours=1)
    feed = exported(tmp_path, stays, values[values["time"] <= early])
    policy, zone = Policy(threshold=0, silence=2), Mapping(timezone="UTC")
    with Watcher("circulatory", feed, own, policy, mapping=zone) as watcher:
        watcher.step(str(early), rest_seconds=0, speed=0)
        ward = Ward(page, f"{app}/ward?cohort=our-unit")
        expect_as_the_command(ward.tiles(), watcher.ward())
        expect(ward.slider("Threshold")).to_be_hidden()

        exported(tmp_path, stays, values)
        watcher.step(str(NOW), rest_seconds=0, speed=0)
        expect(ward.part("facts")).to_contain_text(f"Rows logged{len(logged(own))}")
        expect(ward.part("clock")).to_have_value("2026-03-10 12:00")
        expect_as_the_command(ward.tiles(), watcher.ward())
        page.get_by_label("Show what happened next").check()
        expect(ward.part("shiftAlarms")).to_contain_text("pending")
        expect(ward.part("stale")).to_be_hidden()
        # The watcher ends, and an hour passes in each second.
        watcher.step(str(NOW), rest_seconds=0, speed=3600)
    expect(ward.part("stale")).to_contain_text("The whole board is stale")
    assert [tile["value"] for tile in ward.tiles().values()] == ["–"] * 4

    page.locator(".tile").first.click()
    assert Replay(page).link()["stay"] == "P04"
