// A tile's small chart: the course up to now and, to the right of now, the PMF.
// It is SVG, since each canvas would be a layer that the browser sorts anew in every frame.
import { ALARM, EVENT, TRUE, UNSCORED } from "./shifts.js";

/** @import { Held, Patient } from "./shifts.js" */

const [COURSE_HOURS, PIXELS_A_POINT] = [12, 1.5];
export const SKETCH = `<svg>${["events", "area", "course", "marks", "pmf", "onset"].map((name) => `<path class="${name}"/>`).join("")}</svg>`;

const tenths = (pixels) => Math.round(10 * pixels) / 10;
const box = (x, y, width, height) => `M${tenths(x)} ${tenths(y)}h${tenths(width)}v${tenths(height)}h${tenths(-width)}z`;
const dot = (x, y, r) => `M${x - r} ${y}a${r} ${r} 0 1 0 0-.01z`;

/** @param {any} svg @param {{ width: number, height: number }} size @param {Held} held @param {Patient} patient @param {boolean} forecast */
export function sketch(svg, size, held, { row, step, outcome, onset }, forecast) {
  const [{ width, height }, { byStep, alarms, parts, shifts }] = [size, held];
  const first = step - Math.min(row, Math.ceil(COURSE_HOURS / shifts.step));
  // A drag redraws only the charts whose alarms it changes.
  const drawn = [size, held, step, String.fromCharCode.apply(null, alarms.status.subarray(first, step + 1)), outcome, forecast];
  if (drawn.every((each, index) => each === svg.drawn?.[index])) return;
  svg.drawn = drawn;

  const now = parts ? Math.round(0.62 * width) : width - 3;
  const perStep = (now * shifts.step) / COURSE_HOURS;
  const toX = (at) => tenths(Math.max(now - (step - at) * perStep, 0));
  const toY = (at) => tenths(height - 2.5 - (byStep.height[at] / 255) * (height - 6));
  const scored = (at) => alarms.status[at] !== EVENT && alarms.status[at] !== UNSCORED && byStep.age[at] <= shifts.staleHours;
  const paths = { events: "", area: "", course: "", marks: "", pmf: "", onset: "" };
  for (const [from, to] of runs(first, step, (at) => alarms.status[at] === EVENT)) paths.events += box(toX(from - 1), 0, toX(to) - toX(from - 1), height);
  for (const [from, to] of runs(first, step, scored)) {
    let line = "";
    for (const at of peaks(byStep.height, from, to, Math.ceil(PIXELS_A_POINT / perStep))) line += ` ${toX(at)} ${toY(at)}`;
    paths.course += `M${line}`;
    paths.area += `M${toX(from)} ${height}${line}V${height}z`;
  }
  for (let at = first; at <= step; at++) {
    if (alarms.status[at] === ALARM) paths.marks += dot(toX(at), toY(at), Math.min(3, width / 20));
    else if (at === step && forecast && scored(at)) paths.marks += dot(toX(at), toY(at), 1.6);
  }
  const [from, span] = [now + 6, width - now - 6];
  for (let part = 0; forecast && part < parts; part++) {
    const tall = Math.max((byStep.pmf[step * parts + part] / 255) * height, 1);
    paths.pmf += box(from + (part * span) / parts, height - tall, span / parts - (span > 3 * parts ? 1 : 0), tall);
  }
  if (outcome === TRUE && parts) paths.onset = box(from + (onset / shifts.horizon - 0.5 / parts) * span - 1.5, 0, 2, height);
  Object.values(paths).forEach((outline, index) => {
    const path = svg.children[index];
    if (path.outline !== outline) path.setAttribute("d", (path.outline = outline));
  });
}

// The first and last step, and between them the highest of every `stride`, so that no peak is lost.
function peaks(heights, first, last, stride) {
  const found = [first];
  for (let at = first + 1; at < last; at++) {
    if (at === first + 1 || at % stride === 0) found.push(at);
    else if (heights[at] > heights[found[found.length - 1]]) found[found.length - 1] = at;
  }
  return [...found, last];
}

// The first and last step of each run of steps that pass a test.
function* runs(first, last, test) {
  for (let to = first; to <= last; to++) {
    if (!test(to)) continue;
    const from = to;
    while (to < last && test(to + 1)) to++;
    yield [from, to];
  }
}
