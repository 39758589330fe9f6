// The models page: forwards the chosen tab, outcome and minute, and draws Python's charts and tables.
import { element, fill, partsOf } from "../live/dom.js";
import { showModels } from "../arrest/dom.js";
import { Plot } from "../live/plots.js";

export function start(root, send) {
  const parts = partsOf(root);
  const cards = [];
  let state;

  const ask = (changes) => send(Object.assign(state, changes));
  parts.model.onchange = () => ask({ model: parts.model.value });
  parts.minute.oninput = () => ask({ minute: parts.minute.valueAsNumber });

  function showChoices(parent, name, choices, chosen) {
    fill(parent, choices, ([value, text]) => element("button", { type: "button", value, onclick: () => ask({ [name]: value }) }, text));
    for (const button of parent.children) button.ariaPressed = button.value === chosen;
  }

  function newCard() {
    const [heading, detail, legend, chart] = [element("h2"), element("p", { className: "muted" }), element("ul"), element("div", { className: "plot" })];
    const card = parts.charts.appendChild(element("section", { className: "card" }, heading, detail, chart, legend));
    return { card, heading, detail, legend, plot: new Plot(chart) };
  }

  function showChart({ title, detail, legend, figure }, i) {
    const shown = (cards[i] ??= newCard());
    shown.card.ariaLabel = shown.heading.textContent = title;
    shown.detail.textContent = detail;
    fill(shown.legend, legend, ({ name, color, dash }) => element("li", {}, element("i", { style: `border-top: 2px ${dash ? "dashed" : "solid"} ${color}` }), name));
    shown.plot.show(figure);
  }

  function table({ title, header, rows, note }) {
    const row = (tag) => (cells) => element("tr", {}, ...cells.map((text) => element(tag, {}, text)));
    const grid = element("table", {}, element("thead", {}, row("th")(header)), element("tbody", {}, ...rows.map(row("td"))));
    return element("section", { className: "card", ariaLabel: title }, element("h2", {}, title), element("p", { className: "muted" }, note), grid);
  }

  return (answer) => {
    if (!state) parts.minute.value = (state = { ...answer.state }).minute;
    const { tab, outcome, minute } = answer.state;
    root.dataset.tab = tab;
    showModels(parts.model, answer.models, state.model);
    showChoices(parts.tabs, "tab", answer.tabs, tab);
    showChoices(parts.outcomes, "outcome", answer.outcomes, outcome);
    for (const name of ["source", "headline", "hint"]) parts[name].textContent = answer[name] ?? "";
    parts.minuteShown.textContent = minute;
    parts.minuteControl.hidden = tab !== "performance";
    parts.controls.hidden = parts.charts.hidden = !answer.charts.length;
    answer.charts.forEach(showChart);
    cards.forEach(({ card }, i) => (card.hidden = i >= answer.charts.length));
    fill(parts.tables, answer.tables, table);
  };
}
