// The Ward page: runs the clock over the shifts that Python sent, and asks for the next ones.
import { IcuPage } from "../icu/page.js";
import { fill, say } from "../live/dom.js";
import { Clock } from "../replay/clock.js";
import { ALARM, EVENT, Held, counted } from "./shifts.js";
import { showShift, showTrial } from "./side.js";
import { Tiles } from "./tiles.js";

/** @import { IcuAnswer } from "../icu/messages" */
/** @import { Server } from "../live/mount.js" */
/** @import { Answer, Request, Trial } from "./messages" */

const TICKS_AN_HOUR = 12;
const [REDRAW_MS, POLL_MS] = [500, 2000];

/** @param {any} root @param {Server<Request>} server */
export function start(root, server) {
  const kept = server.recall("ward") ?? {};
  /** @type {Request} */
  const own = { cohort: kept.cohort, at: kept.at, unit: kept.unit, reveal: kept.reveal ?? false };
  const page = new IcuPage(root, server, own);
  const { parts, state } = page;
  if (page.link) {
    const link = new URLSearchParams(page.link);
    Object.assign(own, { cohort: null, at: null, typed: link.get("at"), unit: link.get("unit") });
  }
  let sort = kept.sort ?? "bed";
  /** @type {Held | null} */
  let held = null;
  /** @type {(Trial & { now: number, since: number }) | null} The log's state, and its time at one of ours. */
  let trial = null;
  // The first tick of the clock, and whether shifts for another time have been asked for.
  let [first, fetching, loading] = [0, false, false];

  // A log's clock runs on without the server, so that a board that has lost it goes stale.
  const present = () => (trial ? trial.now + (trial.speed * (Date.now() - trial.since)) / 3.6e6 : 0);
  const time = () => own.at ?? present();
  const keep = () => server.keep("ward", { ...own, sort });
  const ask = () => {
    keep();
    page.ask();
  };
  const open = (stay, at) => {
    if (!held) return;
    clock.stop();
    keep();
    server.keep("from", "ward");
    const hours = stay.first - stay.admitted + held.rowAt(stay, at) * held.shifts.step;
    if (trial) Object.assign(state, { model: trial.model, split: "all" });
    page.replay({ stay: stay.id, hours });
  };
  const tiles = new Tiles(parts.tiles, ({ stay }) => open(stay, time()), draw);
  const clock = new Clock(root, parts, (step) => {
    if (loading) return;
    own.at = trial && step === clock.last ? null : (first + step) / TICKS_AN_HOUR;
    draw();
  }, ask);
  clock.stepHours = 1 / TICKS_AN_HOUR;

  function draw() {
    if (!held || !root.isConnected) return;
    const at = time();
    if (document.activeElement !== parts.clock) parts.clock.value = held.text(at);
    parts.scrub.ariaValueText = held.text(at);
    parts.present.ariaPressed = own.at === null;
    if (!held.shiftAt(at).middle && !fetching) {
      fetching = true;
      page.ask({}, true);
    }
    root.classList.toggle("elsewhen", !held.covers(at));
    if (!held.covers(at)) return;
    const patients = held.patients(at);
    const [alarms, events, stale] = [({ status }) => status === ALARM, ({ status }) => status === EVENT, (each) => each.stale].map((test) => patients.filter(test).length);
    const allStale = trial && stale && stale === patients.length ? "The whole board is stale: no patient has a recent value." : "";
    say(parts.stale, own.at === null ? trial?.stale || allStale : "");
    say(parts.summary, [counted(patients.length, "patient"), `${alarms} alarming`, events && `${events} in an event`, stale && `${stale} stale`].filter(Boolean).join(" · "));
    tiles.show(held, patients, sort === "urgency", Boolean(clock.frame));
    showShift(parts, held, at, open);
  }

  /** Sets the clock's span, and its hand without moving the time. @param {[number, number]} span */
  function load([from, to]) {
    first = Math.floor(from * TICKS_AN_HOUR);
    const ticks = Math.ceil(to * TICKS_AN_HOUR - 1e-3) - first + 1;
    const step = own.at === null ? ticks - 1 : Math.round(time() * TICKS_AN_HOUR) - first;
    if (ticks - 1 === clock.last && step === clock.step) return;
    loading = true;
    clock.load(ticks, step);
    loading = false;
  }

  function showOrder() {
    for (const button of parts.sorts.children) button.ariaPressed = button.value === sort;
  }
  for (const button of parts.sorts.children) {
    button.onclick = () => {
      sort = button.value;
      keep();
      showOrder();
      draw();
    };
  }
  parts.earlier.onclick = () => clock.jump(clock.step - 12 * TICKS_AN_HOUR);
  parts.later.onclick = () => clock.jump(clock.step + 12 * TICKS_AN_HOUR);
  parts.present.onclick = () => {
    clock.stop();
    clock.jump(clock.last);
  };
  parts.clock.onfocus = () => clock.frame && clock.toggle();
  parts.clock.onchange = () => {
    own.typed = parts.clock.value;
    parts.clock.blur();
    ask();
  };
  parts.unit.onchange = () => {
    own.unit = parts.unit.value || null;
    ask();
  };
  parts.beds.onchange = () => page.ask({ beds: parts.beds.value });
  parts.reveal.checked = own.reveal;
  parts.reveal.onchange = () => {
    own.reveal = parts.reveal.checked;
    ask();
  };
  parts.wall.onclick = () => (document.fullscreenElement ? document.exitFullscreen() : root.requestFullscreen());
  parts.wall.hidden = !document.fullscreenEnabled;
  root.onfullscreenchange = () => (parts.wall.textContent = document.fullscreenElement ? "Leave wall screen" : "Wall screen");
  const timer = setInterval(() => {
    if (!root.isConnected) return clearInterval(timer);
    if (!trial) return;
    if (own.at === null) draw();
    if (Date.now() - trial.since > POLL_MS && !root.channel.inFlight.size) page.ask();
  }, REDRAW_MS);
  showOrder();
  page.ask();

  /** @param {IcuAnswer} shared @param {boolean} settled */
  return (shared, settled) => {
    page.take(shared, settled);
    /** @type {Answer | undefined} */
    const answer = shared.page;
    if (!answer) {
      trial = null;
      return clock.stop();
    }
    // Python sets the time only for a link, a typed time or another cohort. Else the clock owns it.
    const moved = own.typed || answer.cohort !== own.cohort || (own.at == null && !answer.trial);
    if (moved && !settled) return;
    trial = answer.trial ? { ...answer.trial, now: answer.span[1], since: Date.now() } : null;
    const outside = own.at != null && (own.at < answer.span[0] - 1 || own.at > answer.span[1] + 1);
    if (moved || outside) {
      clock.stop();
      Object.assign(own, { cohort: answer.cohort, unit: answer.unit, typed: null, at: trial && answer.at === trial.now ? null : answer.at });
      keep();
    }
    if (settled && (moved || answer.problem || !trial)) say(parts.wardProblem, answer.problem);
    if (answer.shifts && answer.drawing !== own.drawing) {
      const { units, figure } = answer.shifts;
      own.drawing = answer.drawing;
      held = new Held(answer.shifts);
      fill(parts.unit, ["", ...units], (unit) => new Option(unit || "All units", unit));
      Object.assign(parts.unit, { value: answer.unit ?? "", hidden: units.length < 2 });
      parts.figure.textContent = figure;
      parts.pmfKey.hidden = !held.parts;
    }
    if (answer.alarms && answer.drawing === own.drawing) held?.takeAlarms(answer.alarms);
    root.classList.toggle("trial", Boolean(trial));
    parts.wardSimulated.hidden = !answer.simulated;
    parts.bedsLabel.hidden = !answer.arranged;
    if (document.activeElement !== parts.beds) parts.beds.value = state.beds;
    say(parts.note, answer.note);
    if (trial) showTrial(parts, trial);
    fetching = !settled;
    load(answer.span);
    draw();
  };
}
