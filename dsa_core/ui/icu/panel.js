// The side of both ICU pages: the policy's controls, and the cohort's figures under them.
import { partsOf, say } from "../live/dom.js";
import { PolicyControls } from "./controls.js";

const html = await fetch(new URL("panel.html", import.meta.url)).then((response) => response.text());

export class Panel {
  // Fills the view's `.side`. It keeps `request.policy` and `request.lock`, and calls `ask` to send.
  constructor(root, request, ask) {
    root.classList.add("icu");
    root.querySelector(".side").innerHTML = html;
    Object.assign(this, { root, request, parts: partsOf(root) });
    this.controls = new PolicyControls(root, this.parts, (policy, lock, dragging) => ask({ policy, lock, dragging }));
  }

  setUp({ review, panel: { setup, policy } }) {
    const { root, parts } = this;
    Object.assign(this.request, { review, policy, lock: setup.lock });
    root.classList.toggle("unlabelled", !setup.labelled);
    root.classList.toggle("one-score", setup.singleScore);
    parts.simulated.hidden = !setup.simulated;
    parts.whichStays.textContent = setup.whichStays;
    parts.notes.textContent = setup.notes;
    this.controls.setUp(setup, policy);
  }

  show({ panel, query }, settled) {
    showFigures(this.parts.figures, panel.figures);
    this.parts.uncounted.textContent = panel.uncounted;
    say(this.parts.flattery, panel.flattery);
    this.controls.follow(panel);
    if (!settled) return;
    this.controls.confirm(panel);
    Object.assign(this.request, { policy: panel.policy, lock: this.controls.lock });
    if (query) history.replaceState(history.state, "", `?${query}`);
  }
}

export function showFigures(list, figures) {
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
}
