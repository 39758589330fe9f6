// The form with which users add a rule or a model of their own to the comparators.
import { fill, partsOf } from "../live/dom.js";
import { showChips } from "./filters.js";

/** @import { IcuPage } from "./page.js" */

const FORM = `
  <input data-is="rule" aria-label="Your own rule" placeholder="Your own rule, such as lactate >= 2 and map <= 70">
  <button>Add rule</button>
  <select data-is="rival" aria-label="Add a model"></select>
  <span data-is="rules" class="chips"></span><span data-is="rivals" class="chips"></span>`;

/** Fills a form, and returns the function that shows the state in it. @param {IcuPage<any>} page */
export function againstForm(form, page) {
  form.innerHTML = FORM;
  const parts = partsOf(form);
  const { state } = page;
  const change = (name, values) => {
    page.ask({ [name]: [...new Set(values)] });
    show();
  };
  form.onsubmit = (event) => {
    event.preventDefault();
    if (parts.rule.value.trim()) change("rules", [...(state.rules ?? []), parts.rule.value.trim()]);
    parts.rule.value = "";
  };
  parts.rival.onchange = () => {
    change("rivals", [...(state.rivals ?? []), parts.rival.value]);
    parts.rival.selectedIndex = 0;
  };

  function show() {
    const models = [...page.parts.model.options].map(({ value }) => value).filter((name) => name !== state.model);
    fill(parts.rival, ["", ...models], (name) => new Option(name || "Add a model…", name));
    for (const name of ["rules", "rivals"]) {
      const remove = (value) => change(name, state[name].filter((each) => each !== value));
      showChips(parts[name], (state[name] ?? []).map((text) => [text, text]), remove);
    }
  }
  return show;
}
