// The rule editor: keeps what was typed, and draws what Python makes of it.
import { showTiles } from "../icu/page.js";
import { element, fill, partsOf, say } from "../live/dom.js";
import { Plot } from "../live/plots.js";

/** @import { Answer, Definition, Press, Request, Start } from "./messages" */

const TEXTS = /** @type {const} */ (["name", "rule", "merge", "horizon"]);

/** @param {HTMLElement} root @param {import("../live/mount.js").Server<Request>} server */
export function start(root, server) {
  const parts = partsOf(root);
  const plot = new Plot(parts.plot);
  const kept = server.recall("rule editor");
  /** @type {string | null} */
  let cohort = kept?.cohort ?? null;
  /** @type {Press | null} */
  let press = null;
  /** @type {Start[]} */
  let starts = [];
  let example = 0;

  /** @returns {Definition} */
  function typed() {
    return { ...Object.fromEntries(TEXTS.map((name) => [name, parts[name].value])), firstOnly: parts.firstOnly.checked };
  }

  /** @param {Definition} definition */
  function type(definition) {
    for (const name of TEXTS) parts[name].value = definition[name];
    parts.firstOnly.checked = definition.firstOnly;
    edited();
  }

  function edited() {
    example = 0;
    parts.outcome.hidden = true;
    mark(parts.rule.value);
    ask();
  }

  function ask() {
    const definition = typed();
    server.keep("rule editor", { definition, cohort });
    label();
    server.send({ definition, cohort, example, press });
  }

  // The text under the box also gives the box its height.
  function mark(before, mistake, after = "") {
    parts.marks.replaceChildren(before, mistake === undefined ? "" : element("mark", {}, mistake || " "), `${after}\n`);
    parts.rule.ariaInvalid = mistake !== undefined;
  }

  function label() {
    const name = parts.name.value.trim();
    const known = starts.some(({ own, definition }) => own && definition.name === name);
    Object.assign(parts.saveTask, { textContent: known ? "Replace this task" : "Save as a task", value: known ? "replace" : "task" });
    parts.saveAs.placeholder = name && cohort ? `${cohort.split(" (")[0]}-${name}`.replaceAll(/[^\p{L}\d_]+/gu, "-") : "";
    parts.merge.disabled = parts.firstOnly.checked;
  }

  function pressed(button) {
    const saveAs = parts.saveAs.value || parts.saveAs.placeholder;
    press = { at: Date.now(), button, definition: typed(), cohort: root.dataset.importing ? null : cohort, saveAs };
    ask();
  }

  function insert(name) {
    const { rule } = parts;
    const gap = /[^\s(]$/.test(rule.value.slice(0, rule.selectionStart)) ? " " : "";
    rule.setRangeText(`${gap}${name} `, rule.selectionStart, rule.selectionEnd, "end");
    rule.focus();
    edited();
  }

  for (const name of [...TEXTS, "firstOnly"]) parts[name].oninput = edited;
  parts.cohort.onchange = () => {
    cohort = parts.cohort.value;
    edited();
  };
  parts.start.onchange = () => {
    type(starts[parts.start.selectedIndex - 1].definition);
    parts.start.selectedIndex = 0;
  };
  for (const [name, by] of Object.entries({ previous: -1, next: 1 })) {
    parts[name].onclick = () => {
      example += by;
      ask();
    };
  }
  parts.help.open = innerWidth > 900;
  parts.saveTask.onclick = () => pressed(parts.saveTask.value);
  parts.saveCohort.onclick = () => pressed("cohort");
  parts.use.onclick = () => pressed("import");
  type(kept?.definition ?? { name: "", rule: "", merge: "2", horizon: "12", firstOnly: false });

  /** @param {Answer} answer */
  function showChoices({ importing, cohorts, cohort: open, starts: known, variables }) {
    if (importing) root.dataset.importing = "yes";
    else cohort = open;
    for (const name of ["cohortField", "horizonField", "cohortRow"]) parts[name].hidden = importing;
    parts.use.hidden = !importing;
    starts = known;
    fill(parts.cohort, cohorts, (name) => new Option(name, name));
    parts.cohort.value = open;
    fill(parts.start, ["a known task…", ...starts.map(({ definition }) => definition.name)], (name, i) => element("option", { hidden: !i, selected: !i }, name));
    fill(parts.variables, variables, ([name, title]) => element("button", { title, onclick: () => insert(name) }, name));
    label();
  }

  /** @param {import("./messages").Done} done */
  function showDone({ text, failed, cohort: made = "", used }) {
    press = null;
    if (used) server.go();
    parts.done.textContent = text;
    Object.assign(parts.outcome, { hidden: !text, className: failed ? "mistake" : "" });
    Object.assign(parts.open, { hidden: !made, onclick: () => server.go("early_warning", { cohort: made }) });
  }

  /** @param {Answer} answer @param {boolean} settled */
  return (answer, settled) => {
    const { mistake, problem, words, tiles, example: stay, working, done } = answer;
    if (settled) {
      showChoices(answer);
      if (done && press) showDone(done);
      if (mistake) mark(...mistake.parts);
      else mark(parts.rule.value);
      if (working) server.askAgain();
    }
    say(parts.mistake, mistake?.problem ?? problem);
    say(parts.words, words);
    parts.simulated.hidden = !answer.simulated;
    parts.saveTask.disabled = parts.use.disabled = !words;
    parts.saveCohort.disabled = !tiles;
    // Most keystrokes leave a rule unfinished. The last findings then stay, faded.
    parts.results.classList.toggle("outdated", !tiles);
    parts.results.inert = !tiles;
    parts.results.hidden = !tiles && (parts.results.hidden || !mistake);
    say(parts.empty, parts.results.hidden ? (working?.doing ?? "The events and an example stay appear here as you type.") : "");
    if (!tiles || !stay) return;
    showTiles(parts.tiles, tiles);
    parts.title.textContent = stay.title;
    parts.caption.textContent = stay.caption;
    parts.previous.disabled = parts.next.disabled = stay.stays < 2;
    parts.plot.style.setProperty("--rows", stay.rows);
    plot.show(stay.figure);
  };
}
