// The Validation page: forwards the user's input to Python, and draws what comes back.
import { againstForm } from "../icu/against.js";
import { IcuPage, showWorking } from "../icu/page.js";
import { Tabs } from "../icu/tabs.js";
import { element, fill, say } from "../live/dom.js";
import { save } from "../workbench/files.js";
import { showTable } from "../workbench/tables.js";
import { Sheet } from "./sheet.js";

/** @import { IcuAnswer, Outcome } from "../icu/messages" */
/** @import { Server } from "../live/mount.js" */
/** @import { Answer, Request } from "./messages" */

/** @param {any} root @param {Server<Request>} server */
export function start(root, server) {
  const send = (request) => {
    // The dossier on show is of the settings before this input.
    parts.saveDossier.disabled = true;
    tabs.show(state.section);
    server.send(request);
  };
  const page = new IcuPage(root, { ...server, send }, /** @type {Request} */ ({}));
  const { parts, state, own } = page;
  const tabs = new Tabs(parts.tabs, (section) => page.ask({ section }));
  const showAgainst = againstForm(parts.against, page);
  /** @type {Record<string, Sheet>} */
  const sheets = {};
  let dossier = { name: "", text: "" };

  parts.by.onchange = () => page.ask({ by: parts.by.value || null });
  parts.intendedUse.oninput = () => page.ask({ intended_use: parts.intendedUse.value });
  parts.saveDossier.onclick = () => save(dossier);
  parts.recalibrate.onsubmit = (event) => {
    event.preventDefault();
    own.calibrate = { at: Date.now(), name: parts.newName.value, review: page.review ?? "" };
    parts.calibrate.disabled = true;
    page.ask();
  };

  /** @param {Record<string, string>} columns */
  function setUp(columns) {
    fill(parts.by, [["", "Nothing more"], ...Object.entries(columns)], ([name, label]) => new Option(label, name));
    parts.by.value = state.by ?? "";
    parts.intendedUse.value = state.intended_use ?? "";
    parts.newName.value = `${state.model?.replace("own/", "")}-local`;
    parts.calibrated.hidden = parts.calibrateProblem.hidden = true;
  }

  /** @param {Outcome | null} outcome */
  function showFindings(outcome) {
    parts.findings.parentElement.ariaBusy = !outcome?.result;
    say(parts.findingsProblem, outcome?.problem);
    parts.findings.hidden = Boolean(outcome?.problem);
    if (!outcome?.result) return;
    fill(parts.findings, outcome.result, ({ question, standing, answer, evidence }) => element(
      "div",
      { className: standing },
      element("p", {}, element("span", { className: "muted" }, question), " ", element("b", {}, answer)),
      element("p", { className: "small" }, evidence),
    ));
  }

  /** @param {Answer} answer @param {boolean} settled */
  function showSection({ section, content }, settled) {
    const { result, problem } = content ?? {};
    tabs.sheet(section).ariaBusy = !result;
    say(parts.tabProblem, problem);
    if (!result) return;
    if (section === "dossier") {
      if (result.text !== dossier.text) parts.dossier.srcdoc = result.text;
      dossier = result;
      parts.saveDossier.disabled = !settled;
    } else {
      sheets[section] ??= new Sheet(tabs.sheet(section));
      sheets[section].show(result);
    }
  }

  /** @param {Outcome} outcome */
  function showCalibrated({ result, problem, working }) {
    if (working) return;
    own.calibrate = null;
    parts.calibrate.disabled = false;
    say(parts.calibrateProblem, problem);
    parts.calibrated.hidden = !result;
    if (!result) return;
    parts.calibratedWords.textContent = `Stored as ${result.model}, with a policy tuned anew.`;
    showTable(parts.calibratedTable, result.table);
    parts.useCalibrated.onclick = () => page.ask({ model: result.model, split: result.split });
  }

  page.ask();

  /** @param {IcuAnswer} shared @param {boolean} settled */
  return (shared, settled) => {
    if (!page.take(shared, settled)) return;
    /** @type {Answer} */
    const answer = shared.page;
    const { findings, content, calibrated } = answer;
    if (answer.columns) setUp(answer.columns);
    if (settled) {
      tabs.show(state.section);
      showAgainst();
    }
    showFindings(findings);
    if (answer.section === state.section) showSection(answer, settled);
    if (calibrated && own.calibrate && settled) showCalibrated(calibrated);
    const working = calibrated?.working ?? findings?.working ?? content?.working;
    showWorking(parts.working, working);
    if (settled && working) page.askAgain();
  };
}
