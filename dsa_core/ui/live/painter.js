// Paints scatter traces on a canvas over a Plotly chart, in a fraction of a millisecond.
// It knows lines (straight, "vh", "hv", "hvh", dashed, filled to zero) and the markers below.
import { decode } from "./arrays.js";

const OVERHANG = 8;
const MARKERS = {
  circle: (pen, x, y, r) => (pen.moveTo(x + r, y), pen.arc(x, y, r, 0, 2 * Math.PI)),
  diamond: (pen, x, y, r) => outline(pen, [x, y - r * 1.3], [x + r * 1.3, y], [x, y + r * 1.3], [x - r * 1.3, y]),
  "triangle-up": (pen, x, y, r) => outline(pen, [x, y - r], [x + r, y + r * 0.8], [x - r, y + r * 0.8]),
  "x-thin": (pen, x, y, r) => (outline(pen, [x - r, y - r], [x + r, y + r]), outline(pen, [x - r, y + r], [x + r, y - r])),
};

function outline(pen, first, ...rest) {
  pen.moveTo(...first);
  for (const point of rest) pen.lineTo(...point);
}

// From an axis's values to pixels, where the whole plot runs from `start` to `end`.
function scale({ type, range: [low, high], domain = [0, 1] }, start, end) {
  const [from, to] = domain.map((share) => start + share * (end - start));
  const place = (value) => from + (((type === "log" ? Math.log10(value) : value) - low) / (high - low)) * (to - from);
  return Object.assign(place, { from, to });
}

export function paint(canvas, layout, traces) {
  const { width, height, margin } = layout;
  const [across, down] = [width, height].map((size) => Math.round(size * devicePixelRatio));
  if (canvas.width !== across || canvas.height !== down) Object.assign(canvas, { width: across, height: down });
  const pen = canvas.getContext("2d");
  pen.reset();
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.lineJoin = "round";
  const toX = scale(layout.xaxis, margin.l, width - margin.r);
  for (const [number, trace] of traces.entries()) {
    const toY = scale(layout[`yaxis${trace.yaxis?.slice(1) ?? ""}`], height - margin.b, margin.t);
    const [xs, ys] = [decode(trace.x), decode(trace.y)];
    const points = Array.from(ys, (y, i) => [toX(xs[i]), toY(y)]);
    pen.save();
    pen.beginPath();
    pen.rect(toX.from, toY.to, toX.to - toX.from, toY.from - toY.to);
    pen.clip();
    if (trace.mode.includes("lines")) paintLine(pen, points, trace, toY(0), [toX.from - OVERHANG, toX.to + OVERHANG]);
    if (trace.mode.includes("markers")) paintMarkers(pen, points, trace.marker);
    pen.restore();
    if (trace.meta?.label) paintValues(pen, points, ys, trace.meta, 10 + 13 * number, layout);
  }
}

// A row of percentages in the top margin, each over its point, as many as fit.
function paintValues(pen, points, shares, { label, colour }, y, { font, margin, yaxis }) {
  Object.assign(pen, { font: `10.5px ${font.family}`, fillStyle: colour, textAlign: "right" });
  pen.fillText(label, margin.l - 4, y);
  pen.textAlign = "center";
  const decimals = Math.max(1, Math.ceil(-Math.log10(yaxis.range[1] * 2)));
  const every = Math.ceil((17 + 5.5 * decimals) / ((points[1]?.[0] ?? Infinity) - (points[0]?.[0] ?? 0))) || 1;
  for (let i = Math.floor((every - 1) / 2); i < shares.length - (every - 1) / 2; i += every) {
    if (Number.isFinite(shares[i])) pen.fillText((100 * shares[i]).toFixed(decimals), points[i][0], y);
  }
}

function paintLine(pen, points, { line, fillcolor }, zero, [left, right]) {
  const within = (x) => Math.min(Math.max(x, left), right);
  // A line is cut at the plot's sides, since a canvas works out even the dashes that it hides.
  const join = ([x0, y0], [x1, y1]) => {
    const cutAt = (x) => pen.lineTo(x, y0 + ((y1 - y0) * (x - x0)) / (x1 - x0));
    for (const side of x0 < x1 ? [left, right] : [right, left]) if ((x0 - side) * (x1 - side) < 0) cutAt(side);
    pen.lineTo(within(x1), y1);
  };
  pen.beginPath();
  /** @type {[number, number] | null} */
  let before = null;
  for (const [x, y] of points) {
    if (!Number.isFinite(y)) {
      before = null;
      continue;
    }
    if (!before) pen.moveTo(within(x), y);
    else if (line.shape) {
      const corner = within({ vh: before[0], hv: x, hvh: (before[0] + x) / 2 }[line.shape]);
      pen.lineTo(corner, before[1]);
      pen.lineTo(corner, y);
      pen.lineTo(within(x), y);
    } else join(before, [x, y]);
    before = [x, y];
  }
  pen.setLineDash(line.dash?.split(",").map(parseFloat) ?? []);
  Object.assign(pen, { strokeStyle: line.color, lineWidth: line.width, fillStyle: fillcolor }).stroke();
  if (!fillcolor || !before) return;
  pen.lineTo(before[0], zero);
  pen.lineTo(points[0][0], zero);
  pen.fill();
}

function paintMarkers(pen, points, { symbol = "circle", size, color, line }) {
  pen.beginPath();
  for (const [x, y] of points) if (Number.isFinite(y)) MARKERS[symbol](pen, x, y, size / 2);
  if (line) Object.assign(pen, { strokeStyle: line.color, lineWidth: line.width }).stroke();
  if (color) Object.assign(pen, { fillStyle: color }).fill();
}
