// One chart that takes no input.
import { Plot } from "../live/plots.js";

export function start(root) {
  const plot = new Plot(root.firstElementChild);
  return (figure) => plot.show(figure);
}
