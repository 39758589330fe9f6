// The form's fields: a row of buttons each, and a box for an exact number. A second tap clears one.
import { element } from "../live/dom.js";

export class Fields {
  constructor(parts, groups, change) {
    this.rows = new Map();
    for (const { name, title, fields } of groups) {
      const rows = fields.map((field) => this.row(field, change));
      if (name === "key") parts.key.append(...rows);
      else parts.more.append(element("details", { open: name === "circumstances" }, element("summary", {}, title, element("span", { className: "count" })), ...rows));
    }
    this.more = parts.more;
  }

  row({ name, label, options, unit }, change) {
    const buttons = options.map(([value, text]) => element("button", {
      type: "button",
      value,
      onclick: ({ currentTarget }) => change(name, currentTarget.ariaPressed === "true" ? null : String(value)),
    }, text));
    const box = unit && element("input", {
      inputMode: "decimal",
      autocomplete: "off",
      placeholder: "Exact",
      ariaLabel: `${label} in ${unit}`,
      oninput: () => change(name, box.value.trim() || null),
    });
    const title = element("span", { className: "label" }, label, element("span", { className: "muted" }, unit ? `, ${unit}` : ""), element("small", { className: "muted" }));
    const row = element("div", { className: "field", role: "group", ariaLabel: label }, title, element("div", { className: "options" }, ...buttons, ...(box ? [box] : [])));
    this.rows.set(name, { row, buttons, box });
    return row;
  }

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

  markUnused(names) {
    for (const [name, { row }] of this.rows) row.querySelector("small").textContent = names.includes(name) ? "not used by this model" : "";
  }
}
