// The bar of questions about one patient: the what-if's box, and the measurements behind the risk.
import { element, fill, say } from "../live/dom.js";

/** @import { IcuPage } from "../icu/page.js" */
/** @import { DrawnEdit, Drivers, Request } from "./messages" */

export class PatientBar {
  /** @param {IcuPage<Request>} page */
  constructor(page) {
    const { parts, state, own } = page;
    this.page = page;
    this.parts = parts;
    this.text = "";
    parts.whatIf.onsubmit = (event) => {
      event.preventDefault();
      const text = (this.text = parts.edits.value.trim());
      this.explain(false);
      page.ask({ edit: text ? { text, hours: state.hours } : null });
    };
    parts.clearEdit.onclick = () => {
      parts.edits.value = "";
      page.ask({ edit: null });
    };
    parts.explain.onclick = () => {
      this.explain(!own.drivers);
      page.ask();
    };
  }

  // Fills the box when the state's edit has changed, and otherwise leaves what is being typed.
  showText() {
    const text = this.page.state.edit?.text ?? "";
    if (text !== this.text) this.text = this.parts.edits.value = text;
  }

  explain(open) {
    this.page.own.drivers = this.parts.explain.ariaPressed = open;
    this.page.root.classList.toggle("explaining", open);
  }

  /** @param {DrawnEdit} edit */
  showEdit({ summary, problem }) {
    const { parts } = this;
    this.page.root.classList.toggle("editing", Boolean(summary));
    say(parts.editNote, summary ?? problem);
    parts.editNote.classList.toggle("refused", Boolean(problem));
    parts.clearEdit.hidden = !summary && !problem;
  }

  /** @param {Drivers} drivers */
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
    const { stay, hours } = this.page.state;
    this.parts.drivers.ariaBusy = this.shown?.stay !== stay || this.shown?.hours !== hours;
  }
}

function driverRow({ label, reading, text, error, share }) {
  const bar = element("i", { className: share < 0 ? "lowers" : "raises" });
  bar.style.width = `${50 * Math.abs(share)}%`;
  const name = element("span", { title: `${label} ${reading}` }, `${label} `, element("span", { className: "muted" }, reading));
  return element("li", {}, name, element("span", { className: "track" }, bar), element("b", { title: error }, text));
}
