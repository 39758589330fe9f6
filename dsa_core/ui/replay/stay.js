// The charts of one stay: along its time, and at the cursor.
import { say } from "../live/dom.js";
import { Plot, decode } from "../live/plots.js";

const short = (value) => +value.toPrecision(3);
const decodeAll = (arrays) => Object.fromEntries(Object.entries(arrays).map(([name, array]) => [name, decode(array)]));

export class StayCharts {
  constructor(parts, jump, chooseSignals) {
    Object.assign(this, { parts, chooseSignals, step: 0, zoom: null });
    this.hazardPlot = new Plot(parts.hazardPlot);
    this.riskPlot = new Plot(parts.riskPlot);
    [this.signalsPlot, this.alarmsPlot] = [parts.signalsPlot, parts.alarmsPlot].map((element) => {
      element.onclick = ({ clientX }) => {
        const { left, width } = parts.future.getBoundingClientRect();
        const [from, to] = this.range;
        if (!element.dragged) jump(this.stepAt(from + ((clientX - left) / width) * (to - from)));
      };
      element.addEventListener("pointerdown", () => (element.dragged = false));
      return new Plot(element, () => {
        element.on("plotly_doubleclick", () => this.zoomTo(null));
        element.on("plotly_relayout", (change) => {
          element.dragged = true;
          if (Object.keys(change).some((key) => key.startsWith("xaxis.range"))) this.zoomTo([...element.layout.xaxis.range]);
        });
      });
    });
    parts.unzoom.onclick = () => this.zoomTo(null);
  }

  get range() {
    return this.zoom ?? this.stay.signalsFigure.layout.xaxis.range;
  }

  setUp({ statuses, variables }) {
    Object.assign(this, { statuses, variables });
  }

  showStay(stay, alarms, keepZoom) {
    Object.assign(this, { stay, id: stay.id, step: 0, zoom: keepZoom ? this.zoom : null });
    Object.assign(this, { hours: decode(stay.hours), recorded: { row: 0, curves: decodeAll(stay.curves) } });
    this.parts.heatTop.textContent = stay.heatTop;
    this.parts.signals.replaceChildren(...stay.signals.map(({ name }) => this.signalLabel(name)));
    this.showAlarms(alarms);
    this.zoomTo(this.zoom);
  }

  takeEdit(edit) {
    this.edit = edit.summary ? { ...edit, curves: decodeAll(edit.curves) } : null;
  }

  redraw() {
    if (!this.edit?.partial) this.zoomTo(this.zoom);
    this.moveTo(this.step);
  }

  signalLabel(name) {
    const label = Object.assign(document.createElement("div"), { className: "signal" });
    label.innerHTML = '<select aria-label="Signal"></select><span class="muted"></span>';
    const select = label.firstChild;
    select.append(...this.variables.map(([value, text]) => new Option(text, value, false, value === name)));
    select.onchange = () => this.chooseSignals([...this.parts.signals.querySelectorAll("select")].map(({ value }) => value));
    return label;
  }

  showAlarms(alarms) {
    this.alarms = alarms;
    for (const name of ["status", "score", "weights", "triggers"]) this[name] = decode(alarms[name]);
    this.editedStatus = alarms.editedStatus && decode(alarms.editedStatus);
    for (const trace of alarms.figure.moving) {
      trace.hovertext = trace.meta?.rows.map((row) => this.stay.outlooks[row].join("<br>"));
    }
    this.showAlong(this.alarmsPlot, alarms.figure);
    this.showRisk();
  }

  // The zoom lives here and not in Plotly, because two charts and the veil share it.
  showAlong(plot, { layout, ...traces }) {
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
    const alarms = [...this.status.keys()].filter((step) => this.statuses[this.status[step]][1] === "alarm");
    return alarms.find((step) => step > this.step) ?? alarms[0] ?? this.step;
  }

  moveTo(step) {
    const { parts, stay } = this;
    const [now, [from, to]] = [this.hours[step], this.range];
    this.step = step;
    if (now < from || now > to) this.zoomTo([now - (to - from) * 0.1, now + (to - from) * 0.9]);
    this.placeVeil();
    parts.clock.textContent = parts.scrub.ariaValueText = `${+now.toFixed(2)} h`;
    stay.signals.forEach(({ readings }, row) => (parts.signals.children[row].lastChild.textContent = readings[step]));
    this.fill(this.hazardPlot, (this.edit ?? stay).hazardFigure, ({ hazard, pmf }) => [hazard, pmf]);
    this.showRisk();
  }

  placeVeil() {
    const [from, to] = this.range;
    const share = Math.min(Math.max((this.hours[this.step] - from) / (to - from), 0), 1);
    this.parts.veil.style.transform = `translateX(${100 * share}%)`;
  }

  showRisk() {
    const { parts, step } = this;
    this.fill(this.riskPlot, this.alarms.riskFigure, ({ risk }) => [risk, risk.map((value, k) => value * this.weights[k] || NaN)]);
    const edited = this.edit?.outlooks[step];
    const [status, kind] = edited ? this.statuses[this.editedStatus[step]] : [];
    say(parts.edited, edited && (kind === "event" ? `${edited}.` : `${edited}. ${status}.`));
    [parts.status.textContent, parts.status.className] = this.statuses[this.status[step]];
    [parts.risk.textContent, parts.timing.textContent] = this.stay.outlooks[step];
    const trigger = this.triggers[step] ? `, triggering horizon ${short(this.triggers[step])} h` : "";
    parts.score.textContent = Number.isNaN(this.score[step]) ? "" : `Score ${short(this.score[step])}${trigger}`;
  }

  // The curves of the recorded or the edited stay, which begin at its `row`.
  atCursor({ row, curves }) {
    const [horizon, at] = [this.weights.length, this.step - row];
    const slice = (curve) => (at < 0 ? new Float32Array() : curve.slice(at * horizon, (at + 1) * horizon));
    return Object.fromEntries(Object.entries(curves).map(([name, curve]) => [name, slice(curve)]));
  }

  fill(plot, figure, pick) {
    if (!this.recorded.curves.risk) return;
    const curves = [this.recorded, this.edit].flatMap((each) => (each ? pick(this.atCursor(each)) : []));
    plot.show({ ...figure, moving: figure.moving.map((trace, i) => ({ y: curves[i], ...trace })) });
  }
}
