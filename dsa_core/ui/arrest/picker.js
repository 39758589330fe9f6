// The model picker that the two cardiac arrest views share.
import { fill } from "../live/dom.js";

const KEY = "dsa arrest model";

export class ModelPicker {
  /**
   * A tab keeps its own choice. A new tab starts with the last one made in this browser.
   * @param {HTMLSelectElement} select
   * @param {import("../live/mount.js").Server<any>} server
   * @param {() => void} changed
   */
  constructor(select, server, changed) {
    this.select = select;
    /** @type {string | null} */
    this.chosen = server.recall(KEY) ?? localStorage.getItem(KEY);
    select.onchange = () => {
      this.chosen = select.value;
      server.keep(KEY, this.chosen);
      localStorage.setItem(KEY, this.chosen);
      changed();
    };
  }

  /** A model that is gone stays listed, so that no other takes its place unasked. @param {{ models: string[], model: string }} answer */
  show({ models, model }) {
    const shown = this.chosen ?? model;
    fill(this.select, [...new Set([...models, shown])], (name) => new Option(name, name));
    this.select.value = shown;
  }
}
