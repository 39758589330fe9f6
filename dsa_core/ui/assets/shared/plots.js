// Draws Python's figures with Plotly, in the page's theme, at most once a frame.

// Plotly would otherwise offer to upload a chart, patient data and all.
const CONFIG = { displayModeBar: false, showSendToCloud: false, showTips: false, doubleClick: "reset" };
const ARRAYS = { f4: Float32Array, f8: Float64Array, i4: Int32Array, i2: Int16Array, u1: Uint8Array };

export function decode({ dtype, bdata }) {
  const text = atob(bdata);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  return new ARRAYS[dtype](bytes.buffer);
}

export class Plot {
  // `drawn` runs after each redraw, once the element has Plotly's axes and events.
  constructor(element, drawn = () => {}) {
    Object.assign(this, { element, drawn });
    new ResizeObserver(() => this.restyle()).observe(element);
    // base.css gives plots a colour transition, which fires when the theme changes.
    element.addEventListener("transitionend", ({ target }) => target === element && this.restyle());
  }

  show(figure) {
    this.figure = figure;
    this.frame ??= requestAnimationFrame(() => {
      this.frame = null;
      this.draw();
    });
  }

  restyle() {
    this.style = null;
    if (this.figure) this.show(this.figure);
  }

  draw() {
    if (!this.element.isConnected || !(this.style ??= this.measure())) return;
    const { data, layout } = this.figure;
    window.Plotly.react(this.element, data, { ...layout, ...this.style }, CONFIG);
    this.drawn();
  }

  measure() {
    const { clientWidth: width, clientHeight: height } = this.element;
    const { color, fontFamily: family } = getComputedStyle(this.element);
    return width && height ? { width, height, font: { color, family, size: 11 } } : null;
  }
}
