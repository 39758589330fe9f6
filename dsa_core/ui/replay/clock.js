// Play, pause and scrub. The clock runs in the browser, and tells Python only where it stopped.
export class Clock {
  constructor(root, parts, moved, rested) {
    this.parts = parts;
    this.moved = moved;
    this.rested = rested;
    // The cursor's step, the same with its fraction, and the stay's last step.
    this.step = this.place = this.last = 0;
    this.stepHours = 1;
    // The animation frame that is awaited, or 0 while paused.
    this.frame = 0;
    // Plotly keeps a click from moving the focus, which would leave the arrow keys with another control.
    root.addEventListener("pointerdown", ({ target }) => target.closest(".plot") && parts.scrub.focus({ preventScroll: true }), true);
    parts.play.onclick = () => this.toggle();
    parts.scrub.oninput = () => this.moveTo(+parts.scrub.value);
    parts.scrub.onchange = rested;

    const keys = { " ": () => this.toggle(), ArrowLeft: () => this.jump(this.step - 1), ArrowRight: () => this.jump(this.step + 1) };
    const pressed = (event) => {
      if (!root.isConnected) return document.removeEventListener("keydown", pressed);
      const slider = event.key === " " && event.target.type === "range";
      const taken = event.target.closest("input, select, button, a, textarea, [role=dialog]") && !slider;
      if (taken || event.altKey || event.ctrlKey || event.metaKey || !keys[event.key]) return;
      event.preventDefault();
      keys[event.key]();
    };
    document.addEventListener("keydown", pressed);
  }

  load(steps, step) {
    this.last = this.parts.scrub.max = steps - 1;
    this.moveTo(step);
  }

  moveTo(place) {
    this.place = Math.min(Math.max(place, 0), this.last);
    this.step = this.parts.scrub.value = Math.floor(this.place);
    this.moved(this.step);
  }

  jump(step) {
    this.moveTo(step);
    this.rested();
  }

  toggle() {
    if (!this.frame) return this.play();
    this.stop();
    this.rested();
  }

  play() {
    if (this.step === this.last) this.moveTo(0);
    this.parts.play.textContent = "Pause";
    /** @type {number | null} */
    let before = null;
    const tick = (now) => {
      if (!this.parts.play.isConnected) return;
      // A hidden tab gets no frames, and resumes where it was.
      const seconds = Math.min((now - (before ?? now)) / 1000, 0.25);
      before = now;
      const place = this.place + (seconds * this.parts.speed.value) / this.stepHours;
      if (Math.floor(place) === this.step) this.place = place;
      else this.moveTo(place);
      if (this.step === this.last) this.toggle();
      else this.frame = requestAnimationFrame(tick);
    };
    this.frame = requestAnimationFrame(tick);
  }

  stop() {
    cancelAnimationFrame(this.frame);
    this.frame = 0;
    this.parts.play.textContent = "Play";
  }
}
