// The replay page: forwards the user's input to Python, and draws what comes back.
import { IcuPage } from "../icu/page.js";
import { element, fill } from "../live/dom.js";
import { Plot } from "../live/plots.js";
import { Clock } from "./clock.js";
import { PatientBar } from "./patient.js";
import { StayCharts } from "./stay.js";

/** @import { IcuAnswer } from "../icu/messages" */
/** @import { Server } from "../live/mount.js" */
/** @import { Answer, Request } from "./messages" */

/** @param {any} root @param {Server<Request>} server */
export function start(root, server) {
  /** @type {Request} */
  const own = {};
  const page = new IcuPage(root, server, own);
  const { parts, state } = page;

  const curve = new Plot(parts.curvePlot);
  const patient = new PatientBar(page);
  const charts = new StayCharts(parts, (step) => clock.jump(step), (signals) => page.ask({ signals }));
  // The cursor belongs to the stay that is drawn, and not to one that is still on its way.
  const drawn = () => state.stay === charts.stay?.id;
  const clock = new Clock(root, parts, (step) => {
    charts.moveTo(step);
    if (drawn()) state.hours = charts.hours[step];
    patient.markStale();
  }, () => drawn() && page.ask());

  const open = (stay) => {
    clock.stop();
    own.find = parts.search.value;
    page.ask({ stay, hours: null, edit: null });
  };
  parts.stay.onchange = () => open(parts.stay.value);
  parts.search.oninput = () => {
    own.find = parts.search.value;
    page.ask();
  };
  parts.search.onkeydown = ({ key }) => {
    const typed = parts.search.value.trim().toLowerCase();
    const found = [...parts.stay.options].find(({ value }) => value.toLowerCase().includes(typed));
    if (key !== "Enter" || !found) return;
    parts.search.value = "";
    open(found.value);
  };
  const from = server.recall("from");
  server.keep("from", null);
  Object.assign(parts.back, { hidden: !from, onclick: () => server.go(from) });
  parts.nextAlarm.onclick = () => clock.jump(charts.nextAlarm());
  page.ask();

  /** @param {IcuAnswer} shared @param {boolean} settled */
  return (shared, settled) => {
    if (!page.take(shared, settled)) return clock.stop();
    /** @type {Answer} */
    const answer = shared.page;
    if (shared.setup && answer.setup) {
      parts.firstLane.textContent = shared.setup.labelled ? "True alarms" : "Alarms";
      charts.setUp(answer.setup);
      clock.stepHours = shared.setup.step;
    }
    const stay = answer.drawing !== own.drawing && answer.stay;
    const edit = answer.editing !== own.editing && (stay || answer.drawing === own.drawing) && answer.edit;
    if (edit) {
      own.editing = answer.editing;
      charts.takeEdit(edit);
      patient.showEdit(edit);
    }
    if (stay) {
      const sameStay = own.drawing?.startsWith(`${shared.review}/${stay.id}/`);
      own.drawing = answer.drawing;
      charts.showStay(stay, answer.alarms, sameStay);
      clock.load(charts.hours.length, sameStay ? clock.step : charts.stepAt(stay.cursor));
    } else if (answer.editing === own.editing) {
      charts.showAlarms(answer.alarms);
      if (edit) charts.redraw();
    }
    if (answer.curve) curve.show(answer.curve);
    if (answer.drivers) patient.showDrivers(answer.drivers);
    if (!settled) return;
    patient.showText();
    if (answer.stays) {
      fill(parts.stay, answer.stays, ({ label, stays }) => element("optgroup", { label }, ...stays.map(([id, text]) => new Option(text, id))));
      parts.stay.value = state.stay;
    }
    if (charts.edit?.partial) page.ask();
    else if (answer.drivers?.working) page.askAgain();
  };
}
