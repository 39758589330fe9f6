// The limits, the search's result, and the map whose cells set the sliders.
import { Plot } from "../live/plots.js";
import { showTable } from "./tables.js";

/** @import { IcuPage } from "../icu/page.js" */
/** @import { Request } from "./messages" */

export class Tune {
  /** @param {IcuPage<Request>} page */
  constructor(page) {
    const { parts, state, controls } = page;
    this.page = page;
    this.boxes = [...parts.limits.querySelectorAll("[name]")];
    this.plot = new Plot(parts.mapPlot);
    /** @type {any} The drawn search's best policy and its map. */
    this.found = null;
    /** @type {any} The search under way, and the policy at its start. */
    this.awaited = null;
    // Plotly's own click reports the cell that was last hovered, which a quick click or a tap lacks.
    parts.mapPlot.onclick = ({ clientX, clientY }) => {
      const { left, bottom, width, height } = parts.mapPlot.querySelector(".nsewdrag").getBoundingClientRect();
      const at = (cells, share) => cells?.[Math.floor(share * cells.length)];
      const cell = at(at(this.found.map.cells, (bottom - clientY) / height), (clientX - left) / width);
      if (cell) controls.choose({ ...cell.settings, origin: { ...this.found.policy.origin, ...cell } });
    };
    parts.limits.onsubmit = (event) => {
      event.preventDefault();
      const limits = Object.fromEntries(this.boxes.map(({ name, value, labels }) => [name, { text: value, label: labels[0].textContent }]));
      const silence = parts.keepSilence.checked ? state.accepted?.policy?.silence : null;
      this.awaited = { at: Date.now(), policy: controls.policy };
      page.ask({ search: { at: this.awaited.at, limits, silence, beds: parts.beds.value, occupancy: parts.occupancy.value } });
    };
    parts.applyBest.onclick = () => controls.choose(this.found.policy);
    parts.applyLeaner.onclick = () => controls.choose(this.found.leaner);
  }

  setUp() {
    const { parts, own, state: { search } } = this.page;
    own.drawnSearch = null;
    parts.found.hidden = true;
    if (!search) return;
    for (const box of this.boxes) box.value = search.limits[box.name].text;
    parts.keepSilence.checked = search.silence !== null;
  }

  show(result) {
    const { parts, own, state, controls } = this.page;
    parts.invitation.hidden = Boolean(state.search);
    parts.found.hidden = !result.at;
    if (!result.at) return;
    if (result.policy && result.at !== own.drawnSearch) {
      own.drawnSearch = result.at;
      this.found = result;
      for (const name of ["basis", "mapTitle", "leanerWords"]) parts[name].textContent = result[name];
      parts.bestWords.textContent = result.words;
      showTable(parts.tunedTable, result.table);
      // Settings that were changed during the search are left alone.
      if (result.at === this.awaited?.at && controls.standsAt(this.awaited.policy)) controls.choose(result.policy);
      this.awaited = null;
    }
    const { policy, leaner, map } = this.found;
    parts.verdict.textContent = result.verdict;
    parts.found.classList.toggle("unmet", !result.met);
    parts.applyBest.hidden = controls.standsAt(policy);
    parts.leaner.hidden = !leaner;
    parts.applyLeaner.hidden = !leaner || controls.standsAt(leaner);
    if (map) this.plot.show({ data: map.data, layout: map.layout, moving: result.marks });
  }
}
