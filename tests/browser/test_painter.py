"""The canvas that moving traces are painted on."""

import pytest

from dsa_core.ui import assets

# The rows that a line covers in a column of a plot of 100 by 100, and its furthest point across.
PAINT = """async ([address, x, y, shape]) => {
  const { paint } = await import(address);
  const canvas = document.createElement("canvas");
  const pen = canvas.getContext("2d");
  let furthest = 0;
  pen.lineTo = (across, down) => {
    furthest = Math.max(furthest, Math.abs(across));
    CanvasRenderingContext2D.prototype.lineTo.call(pen, across, down);
  };
  const [axis, margin] = [{ range: [0, 100] }, { l: 0, r: 0, t: 0, b: 0 }];
  const layout = { width: 100, height: 100, margin, xaxis: axis, yaxis: axis };
  paint(canvas, layout, [{ x, y, mode: "lines", line: { color: "#000", width: 2, shape } }]);
  const { data } = pen.getImageData(50, 0, 1, 100);
  return [[...Array(100).keys()].filter((row) => data[4 * row + 3] > 128), furthest];
}"""


@pytest.mark.parametrize("backwards", [False, True])
@pytest.mark.parametrize(("shape", "heights"), [(None, (30, 30)), ("hv", (10, 90))])
def test_a_line_far_beyond_the_plot_is_cut_where_it_leaves(page, app, backwards, shape, heights):
    page.goto(f"{app}/_stcore/health")
    x, y = ([3e6, -1e6], [90, 10]) if backwards else ([-1e6, 3e6], [10, 90])
    rows, furthest = page.evaluate(
        PAINT, [f"{app}/{assets.address()}/live/painter.js", x, y, shape]
    )
    assert rows == [99 - heights[backwards], 100 - heights[backwards]]
    assert furthest < 120
