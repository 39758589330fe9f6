// One section of a validation: its text, its charts and its tables.
import { element, fill } from "../live/dom.js";
import { Plot } from "../live/plots.js";
import { showTable } from "../workbench/tables.js";

export class Sheet {
  constructor(place) {
    this.text = element("p", { className: "muted" });
    this.charts = element("div", { className: "charts" });
    this.tables = element("div", { className: "tables" });
    place.append(element("div", { className: "section fades answered" }, this.text, this.charts, this.tables));
  }

  show({ text, charts, tables }) {
    this.text.textContent = text;
    // A chart stays in place while its title does, and only its figure changes.
    fill(this.charts, charts.map(({ title, keys }) => ({ title, keys })), ({ title, keys }) => {
      const legend = keys.map(([look, label]) => element("span", { className: "muted" }, element("i", { className: `key ${look}` }), " ", label));
      const area = element("div", { className: "plot", role: "img", ariaLabel: title });
      return element("div", { plot: new Plot(area) }, element("p", { className: "legend small" }, element("b", {}, title), ...legend), area);
    });
    for (const [i, { figure }] of charts.entries()) this.charts.children[i].plot.show(figure);
    fill(this.tables, tables, (table) => {
      const place = element("div", { className: "stacked" });
      showTable(place, table);
      const headline = table.rows.length === 1 && table.header[0];
      return element("div", { className: headline ? "headline" : "" }, table.title && element("h2", {}, table.title), place);
    });
  }
}
