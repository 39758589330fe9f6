// The minute marker: set by the slider or by dragging on a chart, or run as a real-time clock.

export class Clock {
  constructor({ minute: slider, run, time }, moved) {
    Object.assign(this, { slider, run, time, moved, seconds: 0, timer: null });
    slider.oninput = () => this.jump(slider.valueAsNumber);
    run.onclick = () => (this.timer ? this.stop() : this.start());
  }

  // Dragging anywhere on the chart moves the marker.
  follow(chart) {
    const move = ({ clientX }) => {
      const { margin, width } = chart.layout;
      const share = (clientX - chart.getBoundingClientRect().left - margin.l) / (width - margin.l - margin.r);
      this.jump(Math.round(Math.min(Math.max(share, 0), 1) * this.slider.max));
    };
    chart.onpointerdown = (event) => (chart.setPointerCapture(event.pointerId), move(event));
    chart.onpointermove = (event) => chart.hasPointerCapture(event.pointerId) && move(event);
  }

  jump(minute) {
    this.origin = Date.now() - 60_000 * minute;
    this.show(60 * minute);
  }

  // The time comes from the wall clock, so a tablet that slept wakes at the right minute.
  start() {
    this.origin = Date.now() - 1000 * this.seconds;
    this.timer = setInterval(() => {
      const last = 60 * this.slider.max;
      this.show(Math.min((Date.now() - this.origin) / 1000, last));
      if (this.seconds === last || !this.slider.isConnected) this.stop();
    }, 250);
    this.label();
  }

  stop() {
    clearInterval(this.timer);
    this.timer = null;
    this.label();
  }

  label() {
    this.run.textContent = this.timer ? "Pause clock" : "Start clock";
    this.run.classList.toggle("primary", Boolean(this.timer));
  }

  show(seconds) {
    const [before, minute] = [this.seconds, seconds].map((value) => Math.floor(value / 60));
    this.seconds = seconds;
    this.slider.value = minute;
    this.time.textContent = `${minute}:${String(Math.floor(seconds % 60)).padStart(2, "0")}`;
    if (minute !== before && this.slider.isConnected) this.moved(minute);
  }
}
