// The form that adds a filter, and the chips that show and remove those in force.
import { element, fill } from "../live/dom.js";

/** @import { Column } from "./messages" */

/** A chip for each [value, text]. @param {(value: string) => void} remove */
export function showChips(place, items, remove) {
  place.hidden = !items.length;
  fill(place, items, ([value, text]) => element(
    "span",
    { className: "chip" },
    text,
    element("button", { type: "button", ariaLabel: `Remove ${text}`, onclick: () => remove(value) }, "×"),
  ));
}

export class Filters {
  /** @param {any} parts @param {() => string[]} current @param {(where: string[]) => void} changed */
  constructor(parts, current, changed) {
    this.parts = parts;
    /** @type {Column[]} */
    this.columns = [];
    this.remove = (text) => changed(current().filter((each) => each !== text));
    parts.filterColumn.onchange = parts.filterRelation.onchange = () => this.showForm();
    parts.filterForm.onsubmit = (event) => {
      event.preventDefault();
      const value = (parts.filterGroup.hidden ? parts.filterLimit : parts.filterGroup).value.trim();
      if (!value) return;
      parts.filterForm.hidePopover();
      changed([...new Set([...current(), parts.filterColumn.value + parts.filterRelation.value + value])]);
    };
  }

  /** @param {Column[]} columns */
  offer(columns) {
    this.columns = columns;
    fill(this.parts.filterColumn, columns, ({ name, label }) => new Option(label, name));
    this.showForm();
  }

  showForm() {
    const { filterColumn, filterRelation, filterGroup, filterLimit } = this.parts;
    const column = this.columns.find(({ name }) => name === filterColumn.value);
    if (!column) return;
    for (const option of [...filterRelation.options].slice(2)) option.disabled = !column.example;
    if (filterRelation.selectedOptions[0].disabled) filterRelation.selectedIndex = 0;
    filterGroup.hidden = filterRelation.selectedIndex > 1;
    Object.assign(filterLimit, { hidden: !filterGroup.hidden, placeholder: column.example });
    fill(filterGroup, column.groups, (group) => new Option(group));
  }

  /** @param {[string, string][]} filters */
  show(filters) {
    showChips(this.parts.filters, filters, this.remove);
  }
}
