// Small helpers for building views. Text is only ever set as text.

/** @returns {any} */
export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** By `data-is`: each element that has one. @returns {Record<string, any>} */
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

// Shows a text, or hides its element if there is none.
export function say(part, text) {
  if (part.textContent !== (text ?? "")) part.textContent = text ?? "";
  if (part.hidden !== !text) part.hidden = !text;
}
