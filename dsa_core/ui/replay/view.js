// The replay page: forwards the user's input to Python, and draws what comes back.
import { Panel } from "../icu/panel.js";
import { element, fill } from "../live/dom.js";
import { Plot } from "../live/plots.js";
import { Clock } from "./clock.js";
import { PatientBar } from "./patient.js";
import { StayCharts } from "./stay.js";

export function start(root, send, askAgain) {
  const request = {};
  const ask = (changes) => send(Object.assign(request, { dragging: false }, changes));
  const panel = new Panel(root, request, ask);
  const { parts } = panel;

  const curve = new Plot(parts.curvePlot);
  const patient = new PatientBar(root, parts, request, ask);
  const charts = new StayCharts(parts, (step) => clock.jump(step), (signals) => ask({ signals }));
  const clock = new Clock(root, parts, (step) => {
    charts.moveTo(step);
    request.hours = charts.hours[step];
    patient.markStale();
  }, () => request.stay === charts.id && ask());

  const open = (stay) => {
    clock.stop();
    ask({ stay, hours: null, edit: null, search: parts.search.value });
  };
  parts.stay.onchange = () => open(parts.stay.value);
  parts.search.oninput = () => ask({ search: parts.search.value });
  parts.search.onkeydown = ({ key }) => {
    const typed = parts.search.value.trim().toLowerCase();
    const found = [...parts.stay.options].find(({ value }) => value.toLowerCase().includes(typed));
    if (key !== "Enter" || !found) return;
    parts.search.value = "";
    open(found.value);
  };
  parts.nextAlarm.onclick = () => clock.jump(charts.nextAlarm());

  function setUp(answer) {
    const { setup, stay, panel: { setup: { labelled, step } } } = answer;
    panel.setUp(answer);
    Object.assign(request, { stay: stay.id, signals: null, search: "", edit: setup.edit, drivers: patient.toggle(false) });
    parts.search.value = "";
    parts.edits.value = setup.edit?.text ?? "";
    parts.firstLane.textContent = labelled ? "True alarms" : "Alarms";
    charts.setUp(setup);
    clock.stepHours = step;
  }

  return (answer, settled) => {
    if (answer.review !== request.review) {
      if (!answer.setup) return send({ review: null });
      setUp(answer);
    }
    const newStay = answer.stay && answer.drawing !== request.drawing;
    const newEdit = answer.edit && answer.editing !== request.editing && (newStay || answer.drawing === request.drawing);
    if (newEdit) {
      request.editing = answer.editing;
      charts.takeEdit(answer.edit);
      patient.showEdit(answer.edit);
    }
    if (newStay) {
      const sameStay = request.drawing?.startsWith(`${answer.review}/${answer.stay.id}/`);
      request.drawing = answer.drawing;
      charts.showStay(answer.stay, answer.alarms, sameStay);
      const cursor = sameStay ? clock.step : charts.stepAt(answer.stay.cursor);
      const wanted = request.hours;
      clock.load(charts.hours.length, cursor);
      // A later request for another stay keeps its wish to open at that stay's own best time.
      if (request.stay !== answer.stay.id) request.hours = wanted;
    } else if (answer.editing === request.editing) {
      charts.showAlarms(answer.alarms);
      if (newEdit) charts.redraw();
    }
    panel.show(answer, settled);
    if (answer.curve) curve.show(answer.curve);
    if (answer.drivers) patient.showDrivers(answer.drivers);
    if (!settled) return;
    if (answer.drivers?.working || charts.edit?.partial) askAgain(request);
    if (answer.stays) {
      fill(parts.stay, answer.stays, ({ label, stays }) => element("optgroup", { label }, ...stays.map(([id, text]) => new Option(text, id))));
      parts.stay.value = request.stay;
    }
  };
}
