// The policy's sliders, typed values and form.
const SLIDER_SCALES = {
  threshold: { place: (value) => Math.log10(Math.max(value, 1e-9)), value: (place) => +(10 ** place).toPrecision(3) },
};
const LINEAR = { place: (value) => value, value: (place) => +place.toPrecision(6) };

export class PolicyControls {
  constructor(root, parts, changed) {
    Object.assign(this, { parts, changed });
    this.rows = [...root.querySelectorAll("[data-setting]")].map((row) => {
      const [slider, box] = row.querySelectorAll("input");
      const name = row.dataset.setting;
      const scale = SLIDER_SCALES[name] ?? LINEAR;
      slider.oninput = () => this.set(name, scale.value(+slider.value), slider);
      slider.onchange = () => changed(this.policy, false);
      box.addEventListener("input", () => (box.edited = true));
      box.onchange = () => {
        box.edited = false;
        // Text that is no number goes to Python as it is, which says what is wrong with it.
        const typed = Number(box.value.replace(",", ".").trim() || NaN);
        this.set(name, Number.isFinite(typed) ? typed : box.value);
      };
      box.addEventListener("blur", () => (box.edited = false));
      return { row, name, slider, box, scale };
    });
    for (const button of parts.forms.children) {
      button.onclick = () => this.choose(button.value === "fixed"
        ? { gamma: null, h_max: null, concave: false }
        : { ...this.shape, concave: button.value === "concave" });
    }
    parts.tuned.onclick = () => this.choose(this.tuned);
  }

  setUp({ tuned, step, horizon }, policy) {
    this.tuned = tuned;
    // What the priority sliders show, and return to, while the form is the fixed horizon.
    this.shape = { gamma: tuned.gamma ?? 0.5, h_max: tuned.h_max ?? horizon };
    const notch = Math.max(step / 2, 0.25);
    const slider = (name) => this.rows.find((row) => row.name === name).slider;
    Object.assign(slider("h_max"), { min: (Math.floor(step / notch) + 1) * notch, max: 4 * horizon, step: notch });
    Object.assign(slider("silence"), { max: 2 * horizon, step: Math.max(step, 0.25) });
    this.horizon = horizon;
    this.confirm(policy, "");
  }

  // Moving γ or h_max turns the priority on.
  set(name, value, slider) {
    this.choose({ ...(name in this.shape ? this.shape : {}), [name]: value }, slider);
  }

  choose(changes, slider) {
    this.policy = { ...this.policy, ...changes };
    this.show(slider);
    this.changed(this.policy, Boolean(slider));
  }

  // Takes the policy that Python used, once no newer input is on its way.
  confirm(policy, problem) {
    Object.assign(this.parts.problem, { textContent: problem, hidden: !problem });
    if (JSON.stringify(policy) === JSON.stringify(this.policy)) return;
    this.policy = policy;
    this.show();
  }

  show(moving) {
    const { gamma, h_max, concave } = this.policy;
    const fixed = gamma === null;
    if (!fixed) this.shape = { gamma, h_max: h_max ?? this.horizon };
    const values = { ...this.policy, ...this.shape };
    for (const { row, name, slider, box, scale } of this.rows) {
      if (slider !== moving) slider.value = scale.place(values[name]);
      if (!box.edited) box.value = values[name];
      slider.ariaValueText = values[name];
      row.classList.toggle("idle", fixed && name in this.shape);
    }
    const form = fixed ? "fixed" : concave ? "concave" : "convex";
    for (const button of this.parts.forms.children) button.ariaPressed = button.value === form;
    this.parts.tuned.disabled = Object.entries(this.tuned).every(([name, value]) => this.policy[name] === value);
  }
}
