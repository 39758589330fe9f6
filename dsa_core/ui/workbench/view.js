// The policy page: forwards the user's input to Python, and draws what comes back.
import { Panel, showFigures } from "../icu/panel.js";
import { say } from "../live/dom.js";
import { Plot } from "../live/plots.js";
import { Files } from "./files.js";
import { showCases, showEvents, showTable } from "./tables.js";
import { Tune } from "./tune.js";

export function start(root, send, askAgain) {
  const request = {};
  const ask = (changes) => {
    // The record on show is of the settings before this input.
    parts.saveRecord.disabled = true;
    send(Object.assign(request, { dragging: false }, changes));
  };
  // The desk holds the inputs that Python keeps while the visitor is on another page.
  const note = (changes) => {
    ask({ desk: { ...request.desk, ...changes } });
    showDesk();
  };
  const open = (moment) => ask({ open: moment });

  const panel = new Panel(root, request, ask);
  const { parts, controls } = panel;
  const tune = new Tune(parts, request, controls, note);
  const files = new Files(parts, request, controls, ask);
  const [tradeOff, lead] = [new Plot(parts.tradeOffPlot), new Plot(parts.leadPlot)];
  const tabs = [...parts.tabs.children];
  const sheet = (tab) => root.querySelector(`[data-tab="${tab}"]`);

  const draw = {
    tradeOff: (figure) => tradeOff.show(figure),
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
    cases: (list) => showCases(parts, list, (cases) => note({ cases }), open),
    record: (record) => files.showRecord(record),
  };

  for (const tab of tabs) {
    tab.onclick = () => {
      sheet(tab.value).ariaBusy = true;
      note({ tab: tab.value });
    };
    tab.onkeydown = ({ key }) => {
      const move = { ArrowLeft: -1, ArrowRight: 1 }[key];
      const next = move && tabs.at((tabs.indexOf(tab) + move) % tabs.length);
      next?.focus();
      next?.click();
    };
  }
  parts.beds.oninput = parts.occupancy.oninput = () => ask({ unit: { beds: parts.beds.value, occupancy: parts.occupancy.value } });
  // What is pinned is the policy that Python has accepted, so a click waits for its answer.
  parts.pin.onclick = () => ask({ pinning: true });
  parts.unpin.onclick = () => note({ pinned: null });
  parts.restore.onclick = () => controls.choose(request.desk.pinned);
  parts.moreCases.onclick = () => note({ cases: { ...request.desk.cases, pages: (request.desk.cases?.pages ?? 1) + 1 } });

  function showDesk() {
    root.classList.toggle("pinned", Boolean(request.desk.pinned));
    for (const tab of tabs) {
      const chosen = tab.value === request.desk.tab;
      Object.assign(tab, { ariaSelected: chosen, tabIndex: chosen ? 0 : -1 });
      sheet(tab.value).hidden = !chosen;
    }
  }

  function setUp(answer) {
    const { desk, unit, basis } = answer.setup;
    panel.setUp(answer);
    Object.assign(request, { desk, unit });
    [parts.beds.value, parts.occupancy.value] = [unit.beds, unit.occupancy];
    parts.wardBasis.textContent = basis;
    tune.setUp(desk);
    showDesk();
  }

  // Without `content`, the tab waits for the end of a drag.
  function showTab(tab, content, settled) {
    const { result, problem, working } = content ?? {};
    sheet(tab).ariaBusy = !result;
    say(parts.tabProblem, problem);
    parts.working.hidden = !working;
    if (working) {
      parts.doing.textContent = working.doing;
      if (working.done === null) parts.done.removeAttribute("value");
      else parts.done.value = working.done;
    }
    if (tab === "record") parts.saveRecord.disabled = !(result && settled);
    if (result || (tab === "tune" && content)) draw[tab](result ?? {});
  }

  return (answer, settled) => {
    if (answer.review !== request.review) {
      if (!answer.setup) return send({ review: null });
      setUp(answer);
    }
    panel.show(answer, settled);
    showFigures(parts.workload, answer.workload);
    say(parts.unitProblem, answer.unitProblem);
    if (answer.tab === request.desk.tab) showTab(answer.tab, answer.content, settled);
    files.take(answer);
    if (settled && request.pinning) {
      request.pinning = false;
      note({ pinned: answer.panel.policy });
    }
    if (settled && answer.content?.working) askAgain(request);
  };
}
