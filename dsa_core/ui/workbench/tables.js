// Tables of text from Python, and lists whose entries open the replay.
import { element, fill } from "../live/dom.js";

export function showTable(place, table) {
  fill(place, [table], ({ header, rows, notes }) => {
    const row = (cells) => {
      const made = cells.map(([text, aside]) => element("td", {}, element("span", {}, text), " ", element("small", {}, aside)));
      if (cells.length < header.length) made.at(-1).colSpan = header.length - cells.length + 1;
      return element("tr", {}, ...made);
    };
    const head = element("thead", {}, element("tr", {}, ...header.map((text) => element("th", {}, text))));
    const body = element("tbody", {}, ...rows.map(row));
    return element("div", {}, element("table", {}, head, body), ...notes.map((text) => element("p", { className: "muted small" }, text)));
  });
}

export function showEvents(list, events, open) {
  fill(list, events, ({ text, ...moment }) => element("li", {}, element("button", { className: "link", onclick: () => open(moment) }, text)));
}

export function showCases(parts, { kind, counts, columns, sort, descending, rows, more }, choose, open) {
  for (const button of parts.kinds.children) {
    button.ariaPressed = button.value === kind;
    button.firstElementChild.textContent = counts[button.value];
    button.onclick = () => choose({ kind: button.value });
  }
  fill(parts.caseColumns, columns, ([, label]) => element("th", {}, element("button", {}, label)));
  for (const [i, [name]] of columns.entries()) {
    Object.assign(parts.caseColumns.children[i], {
      ariaSort: name !== sort ? null : descending ? "descending" : "ascending",
      onclick: () => choose({ kind, sort: name, descending: name === sort && !descending }),
    });
  }
  fill(parts.caseRows, rows, ({ cells: [id, ...rest], ...moment }) => element(
    "tr",
    { onclick: () => open(moment) },
    element("td", {}, element("button", { className: "link" }, id)),
    ...rest.map((text) => element("td", {}, text)),
  ));
  parts.moreCases.hidden = !more;
}
