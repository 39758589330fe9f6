// What stands beside the tiles: this shift's alarms, and a silent trial's state.
import { element, fill, say } from "../live/dom.js";
import { showTable } from "../workbench/tables.js";
import { FALSE, PENDING, RESUMED, TRUE, counted } from "./shifts.js";
import { write } from "./tiles.js";

/** @import { Trial } from "./messages" */
/** @import { Held } from "./shifts.js" */

const OUTCOMES = [[TRUE, "true"], [FALSE, "false"], [PENDING, "pending"], [RESUMED, "in an event"]];
const MOST_LINES = 40;

function outcomesOf(outcome, steps) {
  const counts = OUTCOMES.map(([code, name]) => [steps.filter((step) => outcome[step] === code).length, name]);
  return counts.filter(([count]) => count).map(([count, name]) => (steps.length > 1 ? `${count} ${name}` : name)).join(", ");
}

/** @param {any} parts @param {Held} held @param {number} at @param {(stay: any, time: number) => void} open */
export function showShift(parts, held, at, open) {
  const { begin, end } = held.shiftAt(at);
  const night = held.timeOfDay(begin) > "12";
  const alarmed = held.alarmed(at);
  const alarms = alarmed.reduce((sum, { steps }) => sum + steps.length, 0);
  parts.sky.classList.toggle("night", night);
  say(parts.shiftName, `${night ? "Night" : "Day"} shift, ${held.timeOfDay(begin)} to ${held.timeOfDay(end)}`);
  say(parts.shiftCount, alarms ? `${counted(alarms, "alarm")} so far` : "No alarm so far");
  const list = parts.shiftAlarms;
  const lines = alarmed.slice(0, MOST_LINES);
  while (list.children.length > lines.length) list.lastChild.remove();
  while (list.children.length < lines.length) list.append(element("li", { innerHTML: '<button><span></span><b></b><span></span><span class="muted"></span></button>' }));
  lines.forEach(({ stay, steps, time }, number) => {
    const line = list.children[number].firstChild;
    const detail = held.alarms.outcome ? outcomesOf(held.alarms.outcome, steps) : steps.length > 1 ? counted(steps.length, "alarm") : "";
    const texts = [held.timeOfDay(time), held.placeName(stay.place) || stay.id, held.figure(held.byStep.value[steps.at(-1) ?? 0]), detail];
    texts.forEach((text, cell) => {
      write(line.children[cell], text);
    });
    line.onclick = () => open(stay, time);
  });
}

/** @param {any} parts @param {Trial} trial */
export function showTrial(parts, { facts, problems, table, noTable }) {
  fill(parts.facts, facts, ([name, text, title]) => element("div", { title }, element("dt", { className: "muted" }, name), element("dd", {}, text)));
  fill(parts.feedProblems, problems, (text) => element("p", { className: "problem small" }, text));
  // While new figures are worked out, the last ones stay.
  if (!table && !noTable) return;
  say(parts.noTable, noTable);
  parts.trialTable.hidden = !table;
  if (table) showTable(parts.trialTable, table);
}
