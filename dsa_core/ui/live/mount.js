// Starts a view once, and hands it every answer. Streamlit calls this on each run of the page.
import { Channel } from "./channel.js";
import { element, say } from "./dom.js";
import { attach, closed, post } from "./socket.js";

/**
 * What a view's `start` is given.
 * @template Request
 * @typedef {object} Server
 * @property {(request: Request) => void} send Sends the whole state.
 * @property {(request?: Request) => void} askAgain Sends a request, or else the latest, after a moment.
 * @property {(page?: string, handover?: Record<string, string>) => void} go Opens another page, or runs this one again.
 * @property {(name: string, value: unknown) => void} keep Keeps state for the life of this tab.
 * @property {(name: string) => any} recall What was kept, or null.
 * @property {Record<string, string>} handover What the page before this one passed on.
 */

const WAITING = "Waiting for the server. Faded figures do not match what you entered.";
const loading = new Map();

function loadStyle(href) {
  if (!loading.has(href)) {
    loading.set(href, new Promise((onload, onerror) => {
      document.head.append(element("link", { rel: "stylesheet", href, onload, onerror }));
    }));
  }
  return loading.get(href);
}

async function start(root, { where, handover }) {
  const { view, version } = where;
  const near = (path) => new URL(path, import.meta.url).href;
  const [module, html] = await Promise.all([
    import(near(`../${view}/view.js`)),
    fetch(near(`../${view}/view.html`)).then((response) => response.text()),
    loadStyle(near("base.css")),
    loadStyle(near(`../${view}/view.css`)),
  ]);
  root.classList.add(view);
  root.innerHTML = html;
  root.append(root.trouble);
  /** @type {Server<unknown>} */
  const server = {
    send: (request) => root.channel.send(request),
    askAgain: (request) => root.channel.askAgain(request),
    go: (page, handover) => go(root, page, handover),
    keep: (name, value) => sessionStorage.setItem(`dsa ${version} ${name}`, JSON.stringify(value)),
    recall: (name) => JSON.parse(sessionStorage.getItem(`dsa ${version} ${name}`) ?? "null"),
    handover: handover ?? {},
  };
  // Python works on the first request while Plotly starts.
  const draw = module.start(root, server);
  await import(near("../plotly.js"));
  return draw;
}

function go(root, page = "", handover = {}) {
  root.setTriggerValue("go", { page, handover });
}

function connect(root) {
  root.trouble = element("p", { className: "trouble", role: "alert", hidden: true });
  return new Channel(
    (sent) => {
      if (!root.isConnected) root.channel.close();
      // A new run of the page brings the token to connect with, which a restart changes.
      else if (closed()) go(root);
      else post(sent);
    },
    (standing) => {
      root.classList.toggle("behind", standing !== "current");
      if (standing !== "behind") say(root.trouble, standing === "lost" ? WAITING : "");
    },
  );
}

async function take(root, reply) {
  const draw = await root.started;
  const verdict = root.isConnected ? root.channel.receive(reply) : "skip";
  if (verdict === "skip") return;
  if (!reply.error) return draw(reply.answer, verdict === "settled");
  root.classList.add("behind");
  say(root.trouble, reply.error);
  if (reply.fault) throw new Error(reply.error);
}

export default async function ({ parentElement, data, setTriggerValue }) {
  const root = parentElement.querySelector(".live");
  root.setTriggerValue = setTriggerValue;
  const channel = (root.channel ??= connect(root));
  root.started ??= start(root, data);
  // A chart takes no input, so it has no run.
  if (!data.run) return (await root.started)(data.answer, true);
  if (data.run === channel.run) return;
  const resend = () => channel.inFlight.size && channel.resend();
  attach(data.visitor, { opened: resend, broken: resend, heard: (reply) => take(root, reply) });
  channel.begin(data.run);
}
