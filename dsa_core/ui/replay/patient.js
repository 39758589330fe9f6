// The bar of questions about one patient: the what-if's box, and the measurements behind the risk.
import { element, fill, say } from "../live/dom.js";

export class PatientBar {
  constructor(root, parts, request, ask) {
    Object.assign(this, { root, parts, request });
    parts.whatIf.onsubmit = (event) => {
      event.preventDefault();
      const text = parts.edits.value.trim();
      ask({ edit: text ? { text, hours: request.hours } : null, drivers: this.toggle(false) });
    };
    parts.clearEdit.onclick = () => {
      parts.edits.value = "";
      ask({ edit: null });
    };
    parts.explain.onclick = () => ask({ drivers: this.toggle(!request.drivers) });
  }

  toggle(open) {
    this.parts.explain.ariaPressed = open;
    return this.root.classList.toggle("explaining", open);
  }

  showEdit({ summary, problem }) {
    const { parts } = this;
    this.root.classList.toggle("editing", Boolean(summary));
    parts.editNote.textContent = parts.editNote.title = summary ?? problem;
    parts.editNote.classList.toggle("refused", Boolean(problem));
    parts.clearEdit.hidden = !summary && !problem;
  }

  showDrivers(drivers) {
    const { parts } = this;
    const { result, problem } = drivers;
    if (!drivers.working) {
      this.shown = drivers;
      parts.driversTitle.textContent = result?.title ?? "";
      parts.driversNote.textContent = result?.note ?? problem;
      say(parts.driversMethod, result?.method);
      fill(parts.driverRows, result?.rows ?? [], driverRow);
    }
    this.markStale();
  }

  // Drivers belong to one moment, and fade when the cursor leaves it.
  markStale() {
    const { stay, hours } = this.request;
    this.parts.drivers.ariaBusy = this.shown?.stay !== stay || this.shown?.hours !== hours;
  }
}

function driverRow({ label, reading, text, error, share }) {
  const bar = element("i", { className: share < 0 ? "lowers" : "raises" });
  bar.style.width = `${50 * Math.abs(share)}%`;
  const name = element("span", { title: `${label} ${reading}` }, `${label} `, element("span", { className: "muted" }, reading));
  return element("li", {}, name, element("span", { className: "track" }, bar), element("b", { title: error }, text));
}
