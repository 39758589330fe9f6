// The form's fields: a row of buttons each, and a box for an exact number. A second tap clears one.
import { element } from "../live/dom.js";

/** @typedef {(name: string, value: string | null) => void} Enter */

export class Fields {
  /**
   * @param {Record<string, any>} parts
   * @param {import("./messages").Section[]} sections
   * @param {Enter} enter
   */
  constructor(parts, sections, enter) {
    this.rows = new Map();
    for (const { name, title, controls } of sections) {
      const rows = controls.map((control) => this.row(control, enter));
      if (name === "key") parts.key.append(...rows);
      else parts.more.append(element("details", { open: name === "circumstances" }, element("summary", {}, title, element("span", { className: "count" })), ...rows));
    }
    this.more = parts.more;
  }

  /** @param {import("./messages").Control} control @param {Enter} enter */
  row({ name, label, options, unit }, enter) {
    const buttons = options.map(([value, text]) => element("button", {
      type: "button",
      value,
      onclick: ({ currentTarget }) => enter(name, currentTarget.ariaPressed === "true" ? null : value),
    }, text));
    const box = unit && element("input", {
      inputMode: "decimal",
      autocomplete: "off",
      placeholder: "Exact",
      ariaLabel: `${label} in ${unit}`,
      oninput: ({ currentTarget }) => enter(name, currentTarget.value.trim() || null),
    });
    const title = element("span", { className: "label" }, label, element("span", { className: "muted" }, unit ? `, ${unit}` : ""), element("small", { className: "muted answered" }));
    const row = element("div", { className: "field", role: "group", ariaLabel: label }, title, element("div", { className: "options" }, ...buttons, ...(box ? [box] : [])));
    this.rows.set(name, { row, buttons, box });
    return row;
  }

  /** @param {Record<string, string>} entries */
  show(entries) {
    for (const [name, { row, buttons, box }] of this.rows) {
      const value = entries[name] ?? "";
      row.classList.toggle("entered", value !== "");
      for (const button of buttons) button.ariaPressed = button.value === value;
      if (box && box.value.trim() !== value) box.value = value;
    }
    for (const group of this.more.children) {
      const entered = group.querySelectorAll(".entered").length;
      group.querySelector(".count").textContent = entered ? `${entered} entered` : "";
    }
  }

  /** @param {Record<string, string>} marks */
  mark(marks) {
    for (const [name, { row }] of this.rows) row.querySelector("small").textContent = marks[name] ?? "";
  }
}
