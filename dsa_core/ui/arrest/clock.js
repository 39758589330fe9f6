// The time that CPR has lasted, and the minute that is looked at. Only the buttons change the first.

const LAST_MINUTE = 60;
// A finger has to move this far sideways before it counts as a drag and not as a scroll.
const DRAG_PX = 10;

/**
 * @typedef {object} Time
 * @property {number} elapsed Milliseconds on the clock when it was last started, paused or set.
 * @property {number | null} since When that was, if it is running. A tablet that slept wakes on time.
 * @property {number | null} looking The minute that is looked at, or null to follow the clock.
 */
/** @type {Time} */
const ZERO = { elapsed: 0, since: null, looking: null };

export class Clock {
  /**
   * @param {Record<string, any>} parts
   * @param {import("../live/mount.js").Server<any>} server
   * @param {() => void} moved Called when `minute` changes.
   */
  constructor(parts, server, moved) {
    this.parts = parts;
    this.server = server;
    this.moved = moved;
    /** @type {Time} */
    this.time = server.recall("arrest clock") ?? ZERO;
    this.minute = this.time.looking ?? this.clockMinute;
    parts.minute.oninput = () => this.lookAt(parts.minute.valueAsNumber);
    parts.run.onclick = () => this.change(this.running ? { elapsed: this.elapsed, since: null } : { since: Date.now(), looking: null });
    parts.back.onclick = () => this.change({ looking: null });
    parts.set.onclick = () => this.change({ elapsed: 60_000 * this.minute, since: this.running ? Date.now() : null, looking: null });
    const ticking = setInterval(() => (parts.time.isConnected ? this.running && this.show() : clearInterval(ticking)), 250);
    this.show();
  }

  get running() {
    return this.time.since !== null;
  }

  get elapsed() {
    const { elapsed, since } = this.time;
    return elapsed + (since === null ? 0 : Math.max(Date.now() - since, 0));
  }

  get clockMinute() {
    return Math.min(Math.floor(this.elapsed / 60_000), LAST_MINUTE);
  }

  reset() {
    this.change(ZERO);
  }

  /** @param {number} minute */
  lookAt(minute) {
    this.change({ looking: minute === this.clockMinute ? null : minute });
  }

  /** A click, a tap or a sideways drag on the chart looks at that minute. @param {any} chart */
  follow(chart) {
    /** @param {PointerEvent} event */
    const look = ({ clientX }) => {
      const { margin, width } = chart.layout;
      const share = (clientX - chart.getBoundingClientRect().left - margin.l) / (width - margin.l - margin.r);
      this.lookAt(Math.round(Math.min(Math.max(share, 0), 1) * LAST_MINUTE));
    };
    let from, dragging;
    chart.onpointerdown = (event) => {
      chart.setPointerCapture(event.pointerId);
      [from, dragging] = [event, event.pointerType === "mouse"];
      if (dragging) look(event);
    };
    chart.onpointermove = (event) => {
      if (!from) return;
      dragging ||= Math.abs(event.clientX - from.clientX) > Math.max(DRAG_PX, Math.abs(event.clientY - from.clientY));
      if (dragging) look(event);
    };
    chart.onpointerup = (event) => {
      if (from && Math.abs(event.clientY - from.clientY) < DRAG_PX) look(event);
      from = null;
    };
    // The browser cancels the pointer when it takes the touch for a scroll.
    chart.onpointercancel = () => (from = null);
  }

  /** @param {Partial<Time>} changes */
  change(changes) {
    this.time = { ...this.time, ...changes };
    this.server.keep("arrest clock", this.time);
    this.show();
  }

  show() {
    const { run, time, minute: slider, away, set } = this.parts;
    const [seconds, before] = [Math.floor(this.elapsed / 1000), this.minute];
    this.minute = this.time.looking ?? this.clockMinute;
    time.textContent = `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, "0")}`;
    run.textContent = this.running ? "Pause clock" : "Start clock";
    run.classList.toggle("primary", this.running);
    slider.value = this.minute;
    away.classList.toggle("following", this.time.looking === null);
    set.textContent = `Set clock to ${this.minute}:00`;
    if (this.minute !== before) this.moved();
  }
}
