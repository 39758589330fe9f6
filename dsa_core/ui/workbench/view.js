// The policy page: forwards the user's input to Python, and draws what comes back.
import { againstForm } from "../icu/against.js";
import { IcuPage, showTiles, showWorking } from "../icu/page.js";
import { Tabs } from "../icu/tabs.js";
import { say } from "../live/dom.js";
import { Plot } from "../live/plots.js";
import { Files } from "./files.js";
import { showCases, showEvents, showTable } from "./tables.js";
import { Tune } from "./tune.js";

/** @import { IcuAnswer } from "../icu/messages" */
/** @import { Server } from "../live/mount.js" */
/** @import { Answer, Request } from "./messages" */

/** @param {any} root @param {Server<Request>} server */
export function start(root, server) {
  const send = (request) => {
    // The record on show is of the settings before this input.
    parts.saveRecord.disabled = true;
    showDesk();
    server.send(request);
  };
  const page = new IcuPage(root, { ...server, send }, /** @type {Request} */ ({}));
  const { parts, state, controls } = page;
  const tune = new Tune(page);
  const files = new Files(page);
  const [tradeOff, lead] = [new Plot(parts.tradeOffPlot), new Plot(parts.leadPlot)];
  const tabs = new Tabs(parts.tabs, (tab) => page.ask({ tab }));
  const showAgainst = againstForm(parts.against, page);
  const open = (moment) => page.replay(moment);
  // What is pinned is the policy that Python has accepted, so a click waits for its answer.
  let pinning = false;

  const draw = {
    tradeOff: (figure) => {
      parts.ruleKey.hidden = !figure.rule;
      tradeOff.show(figure);
    },
    tune: (result) => tune.show(result),
    pin: ({ words, table, gained, lost }) => {
      if (!table) return;
      parts.pinnedWords.textContent = words;
      showTable(parts.pinnedTable, table);
      parts.gainedTitle.textContent = `Gained: ${gained.length}`;
      parts.lostTitle.textContent = `Lost: ${lost.length}`;
      showEvents(parts.gained, gained, open);
      showEvents(parts.lost, lost, open);
    },
    comparators: (table) => showTable(parts.comparatorsTable, table),
    lead: (figure) => lead.show(figure),
    groups: (table) => showTable(parts.groupsTable, table),
    cases: (list) => showCases(parts, list, (cases) => page.ask({ cases }), open),
    record: (record) => files.showRecord(record),
  };

  parts.beds.oninput = parts.occupancy.oninput = () => page.ask({ beds: parts.beds.value, occupancy: parts.occupancy.value });
  parts.pin.onclick = () => {
    pinning = true;
    page.ask();
  };
  parts.unpin.onclick = () => page.ask({ pinned: null });
  parts.restore.onclick = () => controls.choose(state.pinned);
  parts.moreCases.onclick = () => page.ask({ cases: { ...state.cases, pages: (state.cases?.pages ?? 1) + 1 } });

  function showDesk() {
    root.classList.toggle("pinned", Boolean(state.pinned));
    tabs.show(state.tab);
    showAgainst();
  }

  /** @param {Answer} answer @param {boolean} settled */
  function showTab({ tab, content }, settled) {
    const { result, problem, working } = content ?? {};
    tabs.sheet(tab).ariaBusy = !result;
    say(parts.tabProblem, problem);
    showWorking(parts.working, working);
    if (tab === "record") parts.saveRecord.disabled = !(result && settled);
    if (result || (tab === "tune" && content)) draw[tab](result ?? {});
  }

  page.ask();

  /** @param {IcuAnswer} shared @param {boolean} settled */
  return (shared, settled) => {
    if (!page.take(shared, settled)) return;
    /** @type {Answer} */
    const answer = shared.page;
    if (answer.basis) {
      [parts.beds.value, parts.occupancy.value] = [state.beds, state.occupancy];
      parts.wardBasis.textContent = answer.basis;
      tune.setUp();
    }
    if (settled) showDesk();
    showTiles(parts.workload, answer.workload);
    say(parts.unitProblem, answer.unitProblem);
    if (answer.tab === state.tab) showTab(answer, settled);
    if (settled && answer.content?.working) page.askAgain();
    if (settled && pinning) {
      pinning = false;
      page.ask({ pinned: state.policy });
    }
    files.take(answer);
  };
}
