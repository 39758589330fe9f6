// The policy's sliders, typed values, form and lock.
import { say } from "../live/dom.js";

/** @import { Hold, Panel, Setup } from "./messages" */
/** @typedef {Record<string, any>} Settings */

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
  /** @param {any} root @param {any} parts @param {(policy: Settings, lock: Hold | null, dragging: boolean) => void} changed */
  constructor(root, parts, changed) {
    this.parts = parts;
    this.changed = changed;
    /** @type {Settings} */
    this.policy = {};
    /** @type {Hold | null} */
    this.lock = null;
    /** @type {Settings} */
    this.tuned = {};
    // What the priority sliders show, and return to, while the form is the fixed horizon.
    this.shape = { gamma: 0, h_max: 0 };
    // Whether the threshold follows the lock, and is not being set by hand.
    this.following = false;
    this.rows = [...root.querySelectorAll("[data-setting]")].map((row) => {
      const [slider, box] = row.querySelectorAll("input");
      const name = row.dataset.setting;
      slider.oninput = () => this.set(name, this.scaleOf(name).value(+slider.value), slider);
      slider.onchange = () => changed(this.policy, this.lock, false);
      // Python reads the text, and says what is wrong with it.
      whenTyped(box, () => this.set(name, box.value));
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

  /** @param {Setup} setup @param {Settings} policy */
  setUp({ tuned, step, horizon, labelled, singleScore, scale }, policy) {
    this.scale = scale;
    this.horizon = horizon;
    this.tuned = tuned;
    this.policy = policy;
    for (const option of [...this.parts.lock.options].slice(2)) option.disabled = !labelled;
    this.shape = { gamma: tuned.gamma ?? 0.5, h_max: tuned.h_max ?? horizon };
    const notch = Math.max(step / 2, 0.25);
    const slider = (name) => this.rows.find((row) => row.name === name)?.slider;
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
    this.moving = slider;
    this.show(slider);
    this.changed(this.policy, this.lock, Boolean(slider));
  }

  /** Shows the lock's value and the threshold that holds it, even during a drag. @param {Panel} panel */
  follow({ policy, priority, held }) {
    const { parts } = this;
    say(parts.priority, priority);
    parts.held.disabled = !held;
    if (!parts.held.edited) parts.held.value = held?.[0] ?? "";
    parts.heldUnit.textContent = held?.[1] ?? "";
    if (!held || !this.lock || !this.following) return;
    this.policy = { ...this.policy, threshold: policy.threshold };
    this.show(this.moving);
  }

  /** Takes what Python used, once no newer input is on its way. @param {Panel} panel @param {Hold | null} lock */
  confirm({ policy, problem, refused }, lock) {
    const { parts } = this;
    parts.problem.textContent = problem;
    parts.trouble.hidden = !problem;
    parts.insist.hidden = !refused;
    parts.insist.onclick = () => this.choose(refused);
    this.lock = lock;
    parts.lock.value = lock?.figure ?? "";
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
      if (slider !== moving && typeof values[name] === "number") slider.value = this.scaleOf(name).place(values[name]);
      if (!box.edited) box.value = values[name];
      slider.ariaValueText = values[name];
      row.classList.toggle("idle", fixed && name in this.shape);
    }
    const form = fixed ? "fixed" : concave ? "concave" : "convex";
    for (const button of this.parts.forms.children) button.ariaPressed = button.value === form;
    this.parts.tuned.disabled = this.standsAt(this.tuned);
  }

  standsAt(policy) {
    return ["threshold", "gamma", "h_max", "concave", "silence"].every((name) => this.policy[name] === policy[name]);
  }
}
