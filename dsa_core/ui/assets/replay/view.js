// The replay page: forwards the user's input to Python, and draws what comes back.
import { Plot } from "../shared/plots.js";
import { Clock } from "./clock.js";
import { PolicyControls } from "./policy.js";
import { StayCharts } from "./stay.js";

export function start(root, send) {
  const parts = Object.fromEntries([...root.querySelectorAll("[data-is]")].map((part) => [part.dataset.is, part]));
  const request = {};
  const ask = (changes) => send(Object.assign(request, { dragging: false }, changes));

  const curve = new Plot(parts.curvePlot);
  const policy = new PolicyControls(root, parts, (policy, dragging) => ask({ policy, dragging }));
  const charts = new StayCharts(parts, (step) => clock.jump(step), (signals) => ask({ signals }));
  const clock = new Clock(root, parts, (step) => {
    charts.moveTo(step);
    request.hours = charts.hours[step];
  }, () => request.stay === charts.id && ask());

  parts.stay.onchange = () => {
    clock.stop();
    ask({ stay: parts.stay.value, hours: null });
  };
  parts.search.oninput = () => ask({ search: parts.search.value });
  parts.search.onkeydown = ({ key }) => {
    const typed = parts.search.value.trim().toLowerCase();
    const found = [...parts.stay.options].find(({ value }) => value.toLowerCase().includes(typed));
    if (key !== "Enter" || !found) return;
    parts.search.value = "";
    ask({ stay: found.value, hours: null, search: "" });
  };
  parts.nextAlarm.onclick = () => clock.jump(charts.nextAlarm());

  function setUp({ review, setup, stay, policy: settings }) {
    Object.assign(request, { review, policy: settings, stay: stay.id, signals: null, search: "" });
    parts.search.value = "";
    root.classList.toggle("unlabelled", !setup.labelled);
    parts.firstLane.textContent = setup.labelled ? "True alarms" : "Alarms";
    parts.whichStays.textContent = setup.whichStays;
    parts.notes.textContent = setup.notes;
    policy.setUp(setup, settings);
    charts.setUp(setup);
    clock.stepHours = setup.step;
  }

  return (answer, settled) => {
    if (answer.review !== request.review) {
      if (!answer.setup) return send({ review: null });
      setUp(answer);
    }
    if (answer.stay && answer.drawing !== request.drawing) {
      const sameStay = request.drawing?.startsWith(`${answer.review}/${answer.stay.id}/`);
      request.drawing = answer.drawing;
      charts.showStay(answer.stay, answer.alarms, sameStay);
      const cursor = sameStay ? clock.step : charts.stepAt(answer.stay.cursor);
      const wanted = request.hours;
      clock.load(charts.hours.length, cursor);
      // A later request for another stay keeps its wish to open at that stay's own best time.
      if (request.stay !== answer.stay.id) request.hours = wanted;
    } else if (answer.drawing === request.drawing) {
      charts.showAlarms(answer.alarms);
    }
    showFigures(parts, answer.cohort);
    if (answer.cohort.curve) curve.show(answer.cohort.curve);
    if (!settled) return;
    policy.confirm(answer.policy, answer.problem);
    request.policy = answer.policy;
    if (answer.stays) showStays(parts.stay, answer.stays, request.stay);
    if (answer.query) history.replaceState(history.state, "", `?${answer.query}`);
  };
}

function showFigures(parts, { figures, uncounted }) {
  const list = parts.figures;
  if (list.children.length !== figures.length) {
    list.innerHTML = '<div><dt></dt><dd class="value"></dd><dd class="muted"></dd></div>'.repeat(figures.length);
  }
  figures.forEach(({ name, label, value, detail, meaning }, i) => {
    const tile = Object.assign(list.children[i], { title: meaning });
    tile.dataset.figure = name;
    [label, value, detail].forEach((text, line) => {
      if (tile.children[line].textContent !== text) tile.children[line].textContent = text;
    });
  });
  parts.uncounted.textContent = uncounted;
}

function showStays(select, groups, current) {
  const listed = JSON.stringify(groups);
  if (listed !== select.listed) {
    select.listed = listed;
    select.replaceChildren(...groups.map(({ label, stays }) => {
      const group = Object.assign(document.createElement("optgroup"), { label });
      group.append(...stays.map(([id, text]) => new Option(text, id)));
      return group;
    }));
  }
  select.value = current;
}
