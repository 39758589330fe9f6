// The entry form: forwards each tap to Python, and draws the odds that come back.
import { Plot } from "../live/plots.js";
import { Clock } from "./clock.js";
import { element, fill, partsOf } from "../live/dom.js";
import { showModels } from "./dom.js";
import { Fields } from "./fields.js";

const MARKS = { met: "✓", "not met": "✗", "cannot be judged": "?" };

export function start(root, send) {
  const parts = partsOf(root);
  let state, fields, cards;

  function ask(changes) {
    Object.assign(state, changes);
    showState();
    parts.results.ariaBusy = true;
    send(state);
  }

  function showState() {
    fields.show(state.entries);
    parts.pin.textContent = state.pinned ? "Unpin" : "Pin to compare";
  }

  function enter(name, value) {
    const { [name]: _, ...others } = state.entries;
    ask({ entries: value === null ? others : { ...others, [name]: value } });
  }

  const clock = new Clock(parts, (minute) => ask({ minute }));
  parts.model.onchange = () => ask({ model: parts.model.value });
  parts.pin.onclick = () => ask({ pinned: state.pinned ? null : state.entries });
  parts.clear.onclick = () => {
    clock.stop();
    clock.jump(0);
    ask({ entries: {}, pinned: null });
  };

  function newCard([outcome, title]) {
    const card = parts.outcomes.appendChild(parts.card.content.firstElementChild.cloneNode(true));
    const chart = card.querySelector(".plot");
    card.ariaLabel = title;
    card.querySelector("h2").prepend(`${title}, `);
    return { outcome, card, plot: new Plot(chart, () => clock.follow(chart)) };
  }

  function showOutcome({ card, plot }, { figure, ...texts }) {
    for (const slot of card.querySelectorAll("[data-text]")) {
      slot.textContent = texts[slot.dataset.text] ?? "";
      (slot.closest("li") ?? slot).hidden = !slot.textContent;
    }
    card.classList.toggle("unreliable", Boolean(texts.flag));
    plot.show(figure);
  }

  function showRules(rules) {
    fill(parts.rules, rules.map(({ rule }) => rule), (name) => element("details", { name: "rule" },
      element("summary", {}, element("span", {}, name), element("span", { className: "status" })), element("ul"), element("p", { className: "muted" })));
    rules.forEach(({ status, criteria, source }, i) => {
      const row = parts.rules.children[i];
      row.dataset.status = row.querySelector(".status").textContent = status;
      row.querySelector("p").textContent = `${source}.`;
      fill(row.querySelector("ul"), Object.entries(criteria), ([text, held]) => element("li", {}, element("b", { title: held }, MARKS[held]), text));
    });
  }

  function showDriver({ entry, effect, ratio, length }) {
    const bar = element("i", { style: `width: ${50 * length}%` });
    return element("li", { className: effect }, element("span", {}, entry), element("span", { className: "bar" }, bar), element("span", {}, ratio));
  }

  return (answer, settled) => {
    if (!state) {
      state = answer.state;
      fields = new Fields(parts, answer.groups, enter);
      cards = answer.titles.map(newCard);
      showState();
      clock.jump(state.minute);
    }
    parts.results.ariaBusy = !settled;
    showModels(parts.model, answer.models, settled ? answer.state.model : state.model);
    fields.markUnused(answer.unused ?? []);
    root.classList.toggle("refused", Boolean(answer.refusal));
    for (const name of ["refusal", "source", "similar", "matchedOn", "pinnedEntries"]) parts[name].textContent = answer[name] ?? "";
    for (const slot of root.querySelectorAll("[data-minute]")) slot.textContent = answer.state.minute;
    parts.notes.textContent = answer.notes?.join(" ") ?? "";
    fill(parts.alerts, answer.alerts ?? [], (text) => element("li", {}, text));
    fill(parts.drivers, answer.drivers ?? [], showDriver);
    showRules(answer.rules ?? []);
    if (answer.outcomes) for (const card of cards) showOutcome(card, answer.outcomes[card.outcome]);
  };
}
