// Small helpers that the two cardiac arrest views share. Text is only ever set as text.

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export function partsOf(root) {
  return Object.fromEntries([...root.querySelectorAll("[data-is]")].map((part) => [part.dataset.is, part]));
}

// Rebuilds a list only when its items change, so that focus and open details survive a redraw.
export function fill(parent, items, build) {
  const key = JSON.stringify(items);
  if (parent.filledWith === key) return;
  parent.filledWith = key;
  parent.replaceChildren(...items.map(build));
}

export function showModels(select, models, chosen) {
  fill(select, models, (name) => new Option(name, name));
  select.value = chosen;
}
