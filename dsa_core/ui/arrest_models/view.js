// The models page: keeps the chosen tab, outcome and minute, and draws Python's charts and tables.
import { ModelPicker } from "../arrest/picker.js";
import { element, fill, partsOf } from "../live/dom.js";
import { Plot } from "../live/plots.js";

/** @typedef {import("./messages").Request} Request */
/** @typedef {Omit<Request, "model">} Choices */

/** @param {HTMLElement} root @param {import("../live/mount.js").Server<Request>} server */
export function start(root, server) {
  const parts = partsOf(root);
  const picker = new ModelPicker(parts.model, server, () => change({}));
  const cards = [];
  // The paper shows its ROC and PR curves at minute 2.
  /** @type {Choices} */
  let choices = server.recall("arrest models") ?? { tab: null, outcome: "survival", minute: 2 };

  /** @param {Partial<Choices>} changes */
  function change(changes) {
    choices = { ...choices, ...changes };
    server.keep("arrest models", choices);
    parts.minuteShown.textContent = parts.minute.value = choices.minute;
    server.send({ ...choices, model: picker.chosen });
  }

  function showButtons(parent, name, options, chosen) {
    fill(parent, options, ([value, text]) => element("button", { type: "button", value, onclick: () => change({ [name]: value }) }, text));
    for (const button of parent.children) button.ariaPressed = button.value === chosen;
  }

  function newCard() {
    const [heading, detail, legend, chart] = [element("h2"), element("p", { className: "muted" }), element("ul"), element("div", { className: "plot" })];
    const card = parts.charts.appendChild(element("section", { className: "card" }, heading, detail, chart, legend));
    return { card, heading, detail, legend, plot: new Plot(chart) };
  }

  /** @param {import("./messages").Chart} chart @param {number} i */
  function showChart({ title, detail, legend, figure }, i) {
    const shown = (cards[i] ??= newCard());
    shown.card.ariaLabel = shown.heading.textContent = title;
    shown.detail.textContent = detail;
    fill(shown.legend, legend, ({ name, colour, dashed }) => element("li", {}, element("i", { style: `border-top: 2px ${dashed ? "dashed" : "solid"} ${colour}` }), name));
    shown.plot.show(figure);
  }

  /** @param {import("./messages").Table} table */
  function table({ title, header, rows, note }) {
    const row = (tag) => (cells) => element("tr", {}, ...cells.map((text) => element(tag, {}, text)));
    const grid = element("table", {}, element("thead", {}, row("th")(header)), element("tbody", {}, ...rows.map(row("td"))));
    return element("section", { className: "card", ariaLabel: title }, element("h2", {}, title), element("p", { className: "muted" }, note), grid);
  }

  parts.minute.oninput = () => change({ minute: parts.minute.valueAsNumber });
  change({});

  /** @param {import("./messages").Answer} answer */
  return (answer) => {
    root.dataset.tab = answer.tab;
    picker.show(answer);
    showButtons(parts.tabs, "tab", answer.tabs, answer.tab);
    showButtons(parts.outcomes, "outcome", answer.outcomes, choices.outcome);
    for (const name of /** @type {const} */ (["source", "headline", "hint"])) parts[name].textContent = answer[name] ?? "";
    parts.minuteControl.hidden = !["groups", "performance"].includes(answer.tab);
    parts.outcomes.hidden = !answer.outcomes.length;
    parts.controls.hidden = parts.charts.hidden = !answer.charts.length;
    answer.charts.forEach(showChart);
    for (const [i, { card }] of cards.entries()) card.hidden = i >= answer.charts.length;
    fill(parts.tables, answer.tables, table);
  };
}
