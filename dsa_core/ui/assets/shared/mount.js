// Starts a view once, and hands it every answer. Streamlit calls this on each new answer.
import { Channel } from "./channel.js";

const loading = new Map();

function load(tag, attributes) {
  const address = attributes.src ?? attributes.href;
  if (!loading.has(address)) {
    loading.set(address, new Promise((onload, onerror) => {
      document.head.append(Object.assign(document.createElement(tag), attributes, { onload, onerror }));
    }));
  }
  return loading.get(address);
}

const loadPlotly = ({ plotly }) => load("script", { src: new URL(`${plotly}/plotly.min.js`, document.baseURI).href });

async function start(root, where, channel) {
  const { view } = where;
  const near = (path) => new URL(path, import.meta.url).href;
  const [module, html] = await Promise.all([
    import(near(`../${view}/view.js`)),
    fetch(near(`../${view}/view.html`)).then((response) => response.text()),
    load("link", { rel: "stylesheet", href: near("base.css") }),
    load("link", { rel: "stylesheet", href: near(`../${view}/view.css`) }),
    loadPlotly(where),
  ]);
  root.classList.add(view);
  root.innerHTML = html;
  return module.start(root, (request) => channel.send(request), (request) => channel.askAgain(request));
}

export default async function ({ parentElement, data, setStateValue }) {
  const root = parentElement.querySelector(".live");
  if (!data.where.view) {
    root?.remove();
    return loadPlotly(data.where);
  }
  root.channel ??= new Channel(data.seq);
  root.channel.post = (sent) => setStateValue("sent", sent);
  root.started ??= start(root, data.where, root.channel);
  const draw = await root.started;
  // `settled` says that this answers the user's last input, so controls may take its values.
  const settled = root.channel.answered(data.seq);
  draw(data.answer, settled);
}
