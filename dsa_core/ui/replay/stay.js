// The charts of one stay: along its time, and at the cursor.
import { element, say } from "../live/dom.js";
import { Plot, decode } from "../live/plots.js";

const short = (value) => +value.toPrecision(3);
const decodeAll = (arrays) => Object.fromEntries(Object.entries(arrays).map(([name, array]) => [name, array && decode(array)]));

/** @import { DrawnAlarms, DrawnEdit, DrawnStay, Setup } from "./messages" */

export class StayCharts {
  /** @type {Setup} */ setup = { statuses: {}, variables: [] };
  /** @type {DrawnStay} */ stay = /** @type {any} */ (null);
  /** @type {DrawnAlarms} */ alarms = /** @type {any} */ (null);
  /** @type {(DrawnEdit & { curves: any }) | null} */ edit = null;
  /** @type {number[]} */ hours = [];
  // The arrays of the stay and of its alarms, decoded.
  /** @type {any} */ recorded = null;
  /** @type {Record<string, any>} */ byStep = {};

  constructor(parts, jump, chooseSignals) {
    this.parts = parts;
    this.chooseSignals = chooseSignals;
    this.step = 0;
    /** @type {number[] | null} */
    this.zoom = null;
    this.hazardPlot = new Plot(parts.hazardPlot);
    this.riskPlot = new Plot(parts.riskPlot);
    const along = (chart) => {
      chart.onclick = ({ clientX }) => {
        const { left, width } = parts.future.getBoundingClientRect();
        const [from, to] = this.range;
        if (!chart.dragged) jump(this.stepAt(from + ((clientX - left) / width) * (to - from)));
      };
      chart.addEventListener("pointerdown", () => (chart.dragged = false));
      return new Plot(chart, () => {
        chart.on("plotly_doubleclick", () => this.zoomTo(null));
        chart.on("plotly_relayout", (change) => {
          chart.dragged = true;
          if (Object.keys(change).some((key) => key.startsWith("xaxis.range"))) this.zoomTo([...chart.layout.xaxis.range]);
        });
      });
    };
    this.signalsPlot = along(parts.signalsPlot);
    this.alarmsPlot = along(parts.alarmsPlot);
    parts.unzoom.onclick = () => this.zoomTo(null);
  }

  get range() {
    return this.zoom ?? this.stay.signalsFigure.layout.xaxis.range;
  }

  /** @param {Setup} setup */
  setUp(setup) {
    this.setup = setup;
  }

  /** @param {DrawnStay} stay @param {DrawnAlarms} alarms @param {boolean | undefined} keepZoom */
  showStay(stay, alarms, keepZoom) {
    this.stay = stay;
    this.step = 0;
    if (!keepZoom) this.zoom = null;
    this.hours = decode(stay.hours);
    this.recorded = { row: 0, curves: decodeAll(stay.curves) };
    this.parts.heatTop.textContent = stay.heatTop;
    this.parts.signals.replaceChildren(...stay.signals.map(({ name }) => this.signalLabel(name)));
    this.showAlarms(alarms);
    this.zoomTo(this.zoom);
  }

  /** @param {DrawnEdit} edit */
  takeEdit(edit) {
    this.edit = edit.summary ? { ...edit, curves: decodeAll(edit.curves) } : null;
  }

  redraw() {
    if (!this.edit?.partial) this.zoomTo(this.zoom);
    this.moveTo(this.step);
  }

  signalLabel(name) {
    const label = element("div", { className: "signal" });
    label.innerHTML = '<select aria-label="Signal"></select><span class="muted"></span>';
    const select = label.firstChild;
    select.append(...this.setup.variables.map(([value, text]) => new Option(text, value, false, value === name)));
    select.onchange = () => this.chooseSignals([...this.parts.signals.querySelectorAll("select")].map(({ value }) => value));
    return label;
  }

  /** @param {DrawnAlarms} alarms */
  showAlarms(alarms) {
    this.alarms = alarms;
    const { figure, status, editedStatus, score, weights, triggers } = alarms;
    this.byStep = decodeAll({ status, editedStatus, score, weights, triggers });
    for (const trace of figure.moving) {
      trace.hovertext = trace.meta?.rows.map((row) => this.stay.outlooks[row].join("<br>"));
    }
    this.showAlong(this.alarmsPlot, alarms.figure);
    this.showRisk();
  }

  // The zoom lives here and not in Plotly, because two charts and the veil share it.
  showAlong(plot, figure) {
    const { layout, ...traces } = figure;
    plot.show({ ...traces, layout: { ...layout, xaxis: { ...layout.xaxis, range: [...this.range] } }, config: { doubleClick: false } });
  }

  zoomTo(zoom) {
    this.zoom = zoom;
    this.parts.unzoom.hidden = !zoom;
    const { data, layout } = this.stay.signalsFigure;
    this.showAlong(this.signalsPlot, { data: [...data, ...(this.edit?.signalTraces ?? [])], layout });
    this.showAlong(this.alarmsPlot, this.alarms.figure);
    this.placeVeil();
  }

  stepAt(hours) {
    const after = this.hours.findIndex((time, step) => hours <= (time + (this.hours[step + 1] ?? Infinity)) / 2);
    return Math.max(after, 0);
  }

  nextAlarm() {
    const alarms = [...this.byStep.status.keys()].filter((step) => this.setup.statuses[this.byStep.status[step]][1] === "alarm");
    return alarms.find((step) => step > this.step) ?? alarms[0] ?? this.step;
  }

  moveTo(step) {
    const { parts, stay } = this;
    const [now, [from, to]] = [this.hours[step], this.range];
    this.step = step;
    if (now < from || now > to) this.zoomTo([now - (to - from) * 0.1, now + (to - from) * 0.9]);
    this.placeVeil();
    parts.clock.textContent = parts.scrub.ariaValueText = `${+now.toFixed(2)} h`;
    for (const [row, { readings }] of stay.signals.entries()) parts.signals.children[row].lastChild.textContent = readings[step];
    const figure = this.edit?.hazardFigure ?? stay.hazardFigure;
    const top = Math.max(...[this.recorded, this.edit].map((each) => each?.curves.top?.[step - each.row] ?? 0));
    const layout = { ...figure.layout, yaxis: { ...figure.layout.yaxis, range: [0, top] } };
    this.fill(this.hazardPlot, { ...figure, layout }, ({ hazard, pmf }) => [hazard, pmf]);
    this.showRisk();
  }

  placeVeil() {
    const [from, to] = this.range;
    const share = Math.min(Math.max((this.hours[this.step] - from) / (to - from), 0), 1);
    this.parts.veil.style.transform = `translateX(${100 * share}%)`;
  }

  showRisk() {
    const { parts, step } = this;
    this.fill(this.riskPlot, this.alarms.riskFigure, ({ risk }) => [risk, risk.map((value, k) => value * this.byStep.weights[k] || NaN)]);
    const edited = this.edit?.outlooks?.[step];
    const [status, kind] = edited ? this.setup.statuses[this.byStep.editedStatus[step]] : [];
    say(parts.edited, edited && (kind === "event" ? `${edited}.` : `${edited}. ${status}.`));
    [parts.status.textContent, parts.status.className] = this.setup.statuses[this.byStep.status[step]];
    [parts.risk.textContent, parts.timing.textContent] = this.stay.outlooks[step];
    const trigger = this.byStep.triggers[step] ? `, triggering horizon ${short(this.byStep.triggers[step])} h` : "";
    parts.score.textContent = Number.isNaN(this.byStep.score[step]) ? "" : `Score ${short(this.byStep.score[step])}${trigger}`;
  }

  // The curves of the recorded or the edited stay, which begin at its `row`.
  atCursor({ row, curves }) {
    const [horizon, at] = [this.byStep.weights.length, this.step - row];
    const slice = (curve) => (at < 0 ? new Float32Array() : curve.slice(at * horizon, (at + 1) * horizon));
    return Object.fromEntries(Object.entries(curves).map(([name, curve]) => [name, slice(curve)]));
  }

  fill(plot, figure, pick) {
    if (!this.recorded.curves.risk) return;
    const curves = [this.recorded, this.edit].flatMap((each) => (each ? pick(this.atCursor(each)) : []));
    plot.show({ ...figure, moving: figure.moving.map((trace, i) => ({ y: curves[i], ...trace })) });
  }
}
