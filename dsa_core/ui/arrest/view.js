// The entry form: keeps the patient, sends each change to Python, and draws the odds that come back.
import { element, fill, partsOf } from "../live/dom.js";
import { Plot } from "../live/plots.js";
import { Clock } from "./clock.js";
import { Fields } from "./fields.js";
import { ModelPicker } from "./picker.js";

/** @typedef {import("./messages").Request} Request */
/** @typedef {Pick<Request, "entries" | "pinned">} Patient */

const MARKS = { met: "✓", "not met": "✗", "cannot be judged": "?" };
/** @type {Patient} */
const NOBODY = { entries: {}, pinned: null };

/** @param {HTMLElement} root @param {import("../live/mount.js").Server<Request>} server */
export function start(root, server) {
  const parts = partsOf(root);
  const picker = new ModelPicker(parts.model, server, ask);
  const clock = new Clock(parts, server, ask);
  const cards = [];
  /** @type {Patient} */
  let patient = server.recall("arrest patient") ?? NOBODY;
  /** @type {Fields | undefined} */
  let fields;

  function ask() {
    parts.results.ariaBusy = true;
    server.send({ ...patient, model: picker.chosen, minute: clock.minute });
  }

  /** @param {Partial<Patient>} changes */
  function change(changes) {
    patient = { ...patient, ...changes };
    server.keep("arrest patient", patient);
    fields?.show(patient.entries);
    parts.pin.textContent = patient.pinned ? "Unpin" : "Pin to compare";
    ask();
  }

  /** @type {import("./fields.js").Enter} */
  function enter(name, value) {
    const { [name]: _, ...others } = patient.entries;
    change({ entries: value === null ? others : { ...others, [name]: value } });
  }

  parts.pin.onclick = () => change({ pinned: patient.pinned ? null : patient.entries });
  parts.clear.onclick = () => {
    // What was said of the last patient must not stand under the next one, even faded.
    showRules([]);
    change(NOBODY);
    clock.reset();
  };

  /** An outcome's card, and its line beside the clock for narrow screens. @param {import("./messages").Odds} odds */
  function newCard({ title, shortTitle }) {
    const [card, glance] = parts.card.content.cloneNode(true).children;
    const chart = card.querySelector(".plot");
    card.ariaLabel = title;
    card.querySelector("h2").prepend(`${title}, `);
    glance.firstElementChild.prepend(`${shortTitle} `);
    parts.outcomes.append(card);
    parts.glances.append(glance);
    return { places: [card, glance], plot: new Plot(chart, () => clock.follow(chart)) };
  }

  /** @param {import("./messages").Odds} odds @param {number} i */
  function showOutcome(odds, i) {
    const { places, plot } = (cards[i] ??= newCard(odds));
    for (const place of places) {
      for (const slot of place.querySelectorAll("[data-text]")) {
        slot.textContent = odds.texts[slot.dataset.text] ?? "";
        (slot.closest("li") ?? slot).hidden = !slot.textContent;
      }
      place.classList.toggle("unreliable", Boolean(odds.texts.flag));
    }
    plot.show(odds.figure);
  }

  /** @param {import("./messages").Rule[]} rules */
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

  /** @param {import("./messages").Effect} effect */
  function driver({ entry, direction, ratio, length }) {
    const bar = element("i", { style: `width: ${50 * length}%` });
    return element("li", { className: direction }, element("span", {}, entry), element("span", { className: "bar" }, bar), element("span", {}, ratio));
  }

  change({});

  /** @param {import("./messages").Answer} answer @param {boolean} settled */
  return (answer, settled) => {
    if (!fields) (fields = new Fields(parts, answer.sections, enter)).show(patient.entries);
    fields.mark(answer.marks ?? {});
    picker.show(answer);
    parts.results.ariaBusy = !settled;
    root.classList.toggle("refused", Boolean(answer.refusal));
    for (const name of /** @type {const} */ (["refusal", "source", "similar", "pinnedEntries", "notes"])) parts[name].textContent = answer[name] ?? "";
    answer.outcomes?.forEach(showOutcome);
    for (const slot of root.querySelectorAll("[data-minute]")) slot.textContent = String(answer.minute);
    fill(parts.alerts, answer.alerts ?? [], (text) => element("li", {}, text));
    fill(parts.drivers, answer.drivers ?? [], driver);
    showRules(answer.rules ?? []);
  };
}
