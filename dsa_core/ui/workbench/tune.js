// The limits, the search's result, and the map whose cells set the sliders.
import { Plot } from "../live/plots.js";
import { showTable } from "./tables.js";

export class Tune {
  constructor(parts, request, controls, note) {
    Object.assign(this, { parts, request, controls });
    this.boxes = [...parts.limits.querySelectorAll("[name]")];
    this.plot = new Plot(parts.mapPlot);
    // Plotly's own click reports the cell that was last hovered, which a quick click or a tap lacks.
    parts.mapPlot.onclick = ({ clientX, clientY }) => {
      const { left, bottom, width, height } = parts.mapPlot.querySelector(".nsewdrag").getBoundingClientRect();
      const at = (cells, share) => cells?.[Math.floor(share * cells.length)];
      const policy = at(at(this.map.policies, (bottom - clientY) / height), (clientX - left) / width);
      if (policy) controls.choose(policy);
    };
    parts.limits.onsubmit = (event) => {
      event.preventDefault();
      const limits = Object.fromEntries(this.boxes.map(({ name, value, labels }) => [name, { text: value, label: labels[0].textContent }]));
      this.awaited = { at: Date.now(), policy: request.policy };
      note({ search: { at: this.awaited.at, limits, silence: parts.keepSilence.checked ? request.policy.silence : null } });
    };
    parts.applyBest.onclick = () => controls.choose(this.best);
  }

  setUp({ search }) {
    this.request.drawnSearch = this.awaited = null;
    this.parts.found.hidden = true;
    if (!search) return;
    for (const box of this.boxes) box.value = search.limits[box.name].text;
    this.parts.keepSilence.checked = search.silence !== null;
  }

  show(result) {
    const { parts, request } = this;
    parts.invitation.hidden = Boolean(request.desk.search);
    parts.found.hidden = !result.at;
    if (result.policy && result.at !== request.drawnSearch) {
      request.drawnSearch = result.at;
      Object.assign(this, { best: result.policy, map: result.map });
      parts.found.classList.toggle("unmet", !result.met);
      for (const name of ["verdict", "basis", "mapTitle"]) parts[name].textContent = result[name];
      parts.bestWords.textContent = result.words;
      showTable(parts.tunedTable, result.table);
      // Settings that were changed during the search are left alone.
      if (result.at === this.awaited?.at && this.controls.standsAt(this.awaited.policy)) this.controls.choose(this.best);
    }
    if (!result.at) return;
    parts.applyBest.hidden = this.controls.standsAt(this.best);
    if (this.map) this.plot.show({ data: this.map.data, layout: this.map.layout, moving: result.marks });
  }
}
