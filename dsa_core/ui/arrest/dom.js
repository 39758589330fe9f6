// The model picker that the two cardiac arrest views share.
import { fill } from "../live/dom.js";

export function showModels(select, models, chosen) {
  fill(select, models, (name) => new Option(name, name));
  select.value = chosen;
}
