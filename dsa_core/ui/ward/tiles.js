// A tile for each bed. Tiles stay where they are, and take whichever bed the order gives them.
import { element } from "../live/dom.js";
import { ALARM, EVENT, PENDING, RESUMED, SILENCED, TRUE, UNSCORED, duration } from "./shifts.js";
import { SKETCH, sketch } from "./sketch.js";

/** @import { Held, Patient } from "./shifts.js" */

const TILE = `<b></b><span class="id"></span><span class="value"></span><span class="state"></span>
  ${SKETCH}<i class="meter"><i></i></i><span class="age"></span><span class="next"></span>`;
// While the clock runs, the charts that a frame has no time for are painted in the next ones.
const PAINTING_MS = 1;
// In pixels: the least that a tile may be, its best proportions, and the gap between two.
const [LEAST_WIDTH, LEAST_HEIGHT, MOST_WIDTH, SHAPE, GAP] = [104, 76, 420, 1.4, 6];

/** @param {Patient} patient */
function kindOf({ status, stale }) {
  if (status === EVENT && !stale) return "event";
  return { [ALARM]: "alarm", [SILENCED]: "silenced", [UNSCORED]: "calm unscored" }[status] ?? "calm";
}

/** A stale patient's risk is not shown, since a low one would look safe. @param {Patient} patient */
function hasForecast({ stale, status }) {
  return !stale && status !== EVENT && status !== UNSCORED;
}

/** @param {Patient | undefined} patient */
function urgency(patient) {
  if (!patient) return -1;
  return ({ alarm: 8, event: 6, silenced: 4 }[kindOf(patient)] ?? (patient.stale ? 2 : 0)) + patient.level;
}

/** @param {Patient} patient */
function stateOf(patient) {
  const { status, stale, silenced, age } = patient;
  if (status === ALARM) return "Alarm";
  if (stale) return Number.isFinite(age) ? "Stale" : "No data";
  if (status === EVENT) return "Event";
  if (silenced > 0.001) return `Silenced ${duration(silenced)}`;
  return status === UNSCORED ? "Not scored" : "";
}

/** @param {Patient} patient */
function sequelOf({ outcome, onset, waited, status }) {
  if (outcome === undefined || status === EVENT) return "";
  if (outcome === TRUE) return `Event in ${duration(Math.max(onset - waited, 0))}`;
  return { [PENDING]: "Pending", [RESUMED]: "Event resumes" }[outcome] ?? "No event";
}

// Changing a text node, and not replacing it, spares the browser a new match of the page's styles.
export function write(part, text) {
  if (part.written !== text) (part.firstChild ?? part.appendChild(new Text())).data = part.written = text;
}

export class Tiles {
  /** @param {any} grid @param {(patient: Patient) => void} open @param {() => void} redraw */
  constructor(grid, open, redraw) {
    this.grid = grid;
    /** @type {any} The size of a chart, until the layout changes. */
    this.style = null;
    /** @type {Held | null} */
    this.held = null;
    this.nextChart = this.unpainted = this.frame = 0;
    const restyle = () => {
      this.style = null;
      redraw();
    };
    grid.onclick = ({ target }) => {
      const patient = target.closest(".tile")?.patient;
      if (patient) open(patient);
    };
    new ResizeObserver(restyle).observe(grid);
  }

  /** @param {Held} held @param {Patient[]} patients @param {boolean} byUrgency @param {boolean} playing */
  show(held, patients, byUrgency, playing) {
    const { grid } = this;
    const taken = new Set(patients.map(({ stay }) => stay.place));
    /** @type {{ place: number, patient?: Patient }[]} */
    const beds = patients.map((patient) => ({ place: patient.stay.place, patient }));
    for (const place of held.shifts.places.keys()) if (!taken.has(place)) beds.push({ place });
    beds.sort((one, other) => (byUrgency ? urgency(other.patient) - urgency(one.patient) : 0) || one.place - other.place);
    if (beds.length !== grid.children.length) this.style = null;
    while (grid.children.length > beds.length) grid.lastChild.remove();
    while (grid.children.length < beds.length) grid.append(element("button", { className: "tile", innerHTML: TILE }));
    if (!beds.length || !(this.style || grid.clientWidth)) return;
    this.style ??= this.arrange(beds.length);
    beds.forEach(({ place, patient }, number) => {
      this.fill(grid.children[number], held, place, patient, playing);
    });
    this.held = held;
    this.unpainted = beds.length;
    if (playing) this.paintSoon();
    else this.paintUntil(Infinity);
  }

  paintSoon() {
    this.frame ||= requestAnimationFrame(() => {
      this.frame = 0;
      this.paintUntil(performance.now() + PAINTING_MS);
    });
  }

  paintUntil(deadline) {
    const { held, grid } = this;
    if (!held || !this.style || !grid.children.length) return;
    for (; this.unpainted && performance.now() < deadline; this.unpainted--) {
      this.nextChart = (this.nextChart + 1) % grid.children.length;
      const { patient, children } = grid.children[this.nextChart];
      if (patient) sketch(children[4], this.style, held, patient, hasForecast(patient));
    }
    if (this.unpainted) this.paintSoon();
  }

  // As many columns as make the tiles largest. Where the page scrolls, the grid has no set height.
  arrange(count) {
    const { grid } = this;
    const style = getComputedStyle(grid);
    const flowing = style.getPropertyValue("--flowing").trim() === "1";
    const [across, down] = [grid.clientWidth + GAP, grid.clientHeight + GAP];
    const most = Math.max(Math.floor(across / ((flowing ? 150 : LEAST_WIDTH) + GAP)), 1);
    const sized = (columns) => {
      const width = Math.min(across / columns - GAP, MOST_WIDTH);
      const height = Math.min(flowing ? Infinity : down / Math.ceil(count / columns) - GAP, width / (flowing ? SHAPE : 1.1));
      return { columns, width, height: Math.floor(Math.max(height, LEAST_HEIGHT)), size: Math.min(width, SHAPE * height) };
    };
    const choices = Array.from({ length: most }, (_, index) => sized(most - index));
    const { columns, width, height } = flowing ? choices[0] : choices.reduce((best, each) => (each.size > best.size ? each : best));
    grid.classList.toggle("small-tiles", width < 140 || height < 100);
    Object.assign(grid.style, {
      gridTemplateColumns: `repeat(${columns}, minmax(0, ${MOST_WIDTH}px))`,
      gridAutoRows: `${height}px`,
      fontSize: `${Math.max(Math.min(width / 14, height / 10), 11).toFixed(1)}px`,
    });
    const chart = grid.firstChild.querySelector("svg").getBoundingClientRect();
    return { width: Math.floor(chart.width), height: Math.floor(chart.height) };
  }

  /** @param {any} tile @param {Held} held @param {number} place @param {Patient | undefined} patient @param {boolean} playing */
  fill(tile, held, place, patient, playing) {
    const [bed, id, value, state, , meter, age, next] = (tile.parts ??= [...tile.children]);
    const name = held.placeName(place);
    const kind = patient ? `tile ${kindOf(patient)}${patient.stale ? " stale" : ""}${patient.outcome === undefined ? "" : patient.outcome === TRUE ? " told coming" : " told"}${name ? "" : " bedless"}` : "tile empty";
    if (tile.kind !== kind) Object.assign(tile, { kind, className: kind, disabled: !patient });
    tile.patient = patient;
    write(bed, name || (patient?.stay.id ?? ""));
    write(id, name ? (patient?.stay.id ?? "empty") : "");
    if (!patient) return [value, state, age, next].forEach((part) => void write(part, ""));
    // Minutes that race by cannot be read, so a running clock's durations move a step at a time.
    const spare = playing ? patient.waited % held.shifts.step : 0;
    const shown = { ...patient, age: patient.age - spare, waited: patient.waited - spare, silenced: patient.silenced + spare };
    write(value, hasForecast(patient) ? held.figure(patient.value) : "–");
    write(state, stateOf(shown));
    write(age, !Number.isFinite(shown.age) ? "No value yet" : shown.age < 0.01 ? "New values" : `${duration(shown.age)} old`);
    write(next, sequelOf(shown));
    if (meter.level !== patient.level) meter.firstChild.style.backgroundSize = `${100 * (meter.level = patient.level)}% 100%`;
  }
}
