// The tab's one connection for its live views. It outlasts a change of page.

/** @typedef {{ opened: () => void, heard: (reply: any) => void, broken: () => void }} Listener */

/** @type {WebSocket | null} */
let socket = null;
let token = "";
/** @type {Listener} */
let listener;

/** Hands the connection to a view, and opens it if need be. @param {string} visitor @param {Listener} view */
export function attach(visitor, view) {
  listener = view;
  if (socket && token === visitor && !closed()) return;
  if (socket) Object.assign(socket, { onopen: null, onmessage: null, onclose: null }).close();
  token = visitor;
  const own = new WebSocket(new URL("../../live", import.meta.url).href.replace(/^http/, "ws"), token);
  own.onmessage = ({ data }) => listener.heard(JSON.parse(data));
  own.onopen = () => {
    own.onclose = () => listener.broken();
    listener.opened();
  };
  socket = own;
}

export function closed() {
  return !socket || socket.readyState > WebSocket.OPEN;
}

/** A request is dropped unless the connection is open. The channel then sends it again. */
export function post(sent) {
  if (socket?.readyState === WebSocket.OPEN) socket.send(JSON.stringify(sent));
}
