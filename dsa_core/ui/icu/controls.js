// The policy's sliders, typed values, form and lock.
import { say } from "../live/dom.js";

const LOGARITHMIC = { place: (value) => Math.log10(Math.max(value, 1e-9)), value: (place) => +(10 ** place).toPrecision(3) };
const LINEAR = { place: (value) => value, value: (place) => +place.toPrecision(6) };

// A box that is being typed in is not written to.
function whenTyped(box, done) {
  box.oninput = () => (box.edited = true);
  box.onblur = () => (box.edited = false);
  box.onchange = () => {
    box.edited = false;
    done();
  };
}

export class PolicyControls {
  constructor(root, parts, changed) {
    Object.assign(this, { parts, changed });
    this.rows = [...root.querySelectorAll("[data-setting]")].map((row) => {
      const [slider, box] = row.querySelectorAll("input");
      const name = row.dataset.setting;
      slider.oninput = () => this.set(name, this.scaleOf(name).value(+slider.value), slider);
      slider.onchange = () => changed(this.policy, this.lock, false);
      whenTyped(box, () => {
        // Text that is no number goes to Python as it is, which says what is wrong with it.
        const typed = Number(box.value.replace(",", ".").trim() || NaN);
        this.set(name, Number.isFinite(typed) ? typed : box.value);
      });
      return { row, name, slider, box };
    });
    for (const button of parts.forms.children) {
      button.onclick = () => this.choose(button.value === "fixed"
        ? { gamma: null, h_max: null, concave: false }
        : { ...this.shape, concave: button.value === "concave" });
    }
    parts.tuned.onclick = () => this.choose(this.tuned);
    parts.lock.onchange = () => this.hold({ anchor: this.policy });
    whenTyped(parts.held, () => this.hold({ typed: parts.held.value }));
  }

  setUp({ tuned, step, horizon, lock, labelled, singleScore, scale }, policy) {
    Object.assign(this, { scale, tuned, horizon, lock, policy, following: false });
    for (const option of [...this.parts.lock.options].slice(2)) option.disabled = !labelled;
    this.parts.lock.value = lock?.figure ?? "";
    // What the priority sliders show, and return to, while the form is the fixed horizon.
    this.shape = { gamma: tuned.gamma ?? 0.5, h_max: tuned.h_max ?? horizon };
    const notch = Math.max(step / 2, 0.25);
    const slider = (name) => this.rows.find((row) => row.name === name).slider;
    const [low, high] = scale ?? [-5, 0];
    const fine = scale ? 10 ** Math.floor(Math.log10((high - low || 1) / 80)) : 0.01;
    Object.assign(slider("threshold"), { min: LINEAR.value(Math.floor(low / fine) * fine), max: high, step: fine });
    Object.assign(slider("h_max"), { min: (Math.floor(step / notch) + 1) * notch, max: 4 * horizon, step: notch });
    Object.assign(slider("silence"), { max: 2 * horizon, step: Math.max(step, 0.25) });
    for (const { name, slider, box } of this.rows) slider.disabled = box.disabled = singleScore && name in this.shape;
    this.show();
  }

  // A model's scores crowd near 0. Somebody else's score keeps its own scale.
  scaleOf(name) {
    return name === "threshold" && !this.scale ? LOGARITHMIC : LINEAR;
  }

  hold(value) {
    const figure = this.parts.lock.value;
    this.lock = figure ? { figure, ...value } : null;
    this.following = false;
    this.changed(this.policy, this.lock, false);
  }

  // Moving γ or h_max turns the priority on.
  set(name, value, slider) {
    this.choose({ ...(name in this.shape ? this.shape : {}), [name]: value }, slider);
  }

  choose(changes, slider) {
    this.policy = { ...this.policy, ...changes };
    // A threshold that is set by hand gives the lock a new value to hold.
    this.following = !("threshold" in changes);
    if (this.lock && !this.following) this.lock = { figure: this.lock.figure, anchor: this.policy };
    this.show((this.moving = slider));
    this.changed(this.policy, this.lock, Boolean(slider));
  }

  // Shows the lock's value and the threshold that holds it, even in the middle of a drag.
  follow({ policy, lock }) {
    const { held, heldUnit } = this.parts;
    held.disabled = !lock;
    if (!held.edited) held.value = lock?.text ?? "";
    heldUnit.textContent = lock?.unit ?? "";
    if (!lock || !this.lock || !this.following) return;
    this.policy = { ...this.policy, threshold: policy.threshold };
    this.show(this.moving);
  }

  // Takes the policy that Python used, once no newer input is on its way.
  confirm({ policy, problem, lock }) {
    say(this.parts.problem, problem);
    // A threshold that was refused is nothing to hold on to.
    if (problem && this.lock?.anchor && !this.following) this.lock = { ...this.lock, anchor: policy };
    if (!lock && this.lock) [this.lock, this.parts.lock.value] = [null, ""];
    if (JSON.stringify(policy) === JSON.stringify(this.policy)) return;
    this.policy = policy;
    this.show();
  }

  show(moving) {
    const { gamma, h_max, concave } = this.policy;
    const fixed = gamma === null;
    if (!fixed) this.shape = { gamma, h_max: h_max ?? this.horizon };
    const values = { ...this.policy, ...this.shape };
    for (const { row, name, slider, box } of this.rows) {
      if (slider !== moving) slider.value = this.scaleOf(name).place(values[name]);
      if (!box.edited) box.value = values[name];
      slider.ariaValueText = values[name];
      row.classList.toggle("idle", fixed && name in this.shape);
    }
    const form = fixed ? "fixed" : concave ? "concave" : "convex";
    for (const button of this.parts.forms.children) button.ariaPressed = button.value === form;
    this.parts.tuned.disabled = this.standsAt(this.tuned);
  }

  standsAt(policy) {
    return Object.entries(policy).every(([name, value]) => this.policy[name] === value);
  }
}
