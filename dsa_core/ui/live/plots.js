// Draws Python's figures with Plotly, in the page's theme, at most once a frame.
//
// A redraw by Plotly takes some 10 ms, too long for several charts to follow a drag. So a figure may
// list `moving` traces beside its `data`, on axes with stated ranges. They are painted on a canvas,
// and Plotly gets them, unseen, only when the pointer comes near and may want their hover labels.
import { paint } from "./painter.js";

export { decode } from "./arrays.js";

// Plotly would otherwise offer to upload a chart, patient data and all.
const CONFIG = { displayModeBar: false, showSendToCloud: false, showTips: false, doubleClick: "reset" };

// A chart's first drawing is slow. Each gets a frame of its own, so that the page fills in as it goes.
let firstDrawnAt = -1;

export class Plot {
  // `ready` runs after the first drawing, once the element has Plotly's events.
  constructor(element, ready = () => {}) {
    this.element = element;
    this.ready = ready;
    /** @type {any} */
    this.figure = null;
    /** @type {number | null} */
    this.frame = null;
    new ResizeObserver(() => this.restyle()).observe(element);
    // base.css gives plots a colour transition, which fires when the theme changes.
    element.addEventListener("transitionend", ({ target }) => target === element && this.restyle());
    element.addEventListener("pointermove", ({ buttons }) => !buttons && this.behind && this.react());
  }

  show(figure) {
    this.figure = figure;
    this.frame ??= requestAnimationFrame((now) => {
      this.frame = null;
      if (!this.canvas && firstDrawnAt === now) return this.show(this.figure);
      this.draw(now);
    });
  }

  restyle() {
    this.style = null;
    if (this.figure) this.show(this.figure);
  }

  draw(now) {
    if (!this.element.isConnected || !(this.style ??= this.measure())) return;
    if (!this.canvas) firstDrawnAt = now;
    const { data, layout, moving } = this.figure;
    const still = moving && JSON.stringify([data, layout, this.style]);
    this.behind = true;
    if (!moving || still !== this.still) this.react();
    this.still = still;
    this.paint();
  }

  react() {
    if (!this.style) return;
    const { data, layout, config, moving = [] } = this.figure;
    const traces = [...data, ...moving.map((trace) => ({ ...trace, opacity: 0 }))];
    // Plotly writes into what it is given.
    const copy = structuredClone({ traces, layout: { ...layout, ...this.style } });
    /** @type {any} */ (window).Plotly.react(this.element, copy.traces, copy.layout, { ...CONFIG, ...config });
    this.behind = false;
    if (this.canvas) return;
    this.canvas = this.element.insertBefore(document.createElement("canvas"), this.element.firstChild);
    this.element.on("plotly_relayout", () => this.paint());
    this.ready();
  }

  paint() {
    if (this.figure.moving) paint(this.canvas, this.element.layout, this.figure.moving);
  }

  measure() {
    const { clientWidth: width, clientHeight: height } = this.element;
    const { color, fontFamily: family } = getComputedStyle(this.element);
    return width && height ? { width, height, font: { color, family, size: 11 } } : null;
  }
}
