// Counts by period, as bars or lines. Periods are placed by their number, so time zones are the server's matter alone.
import { html } from "./html.js";
import { useEffect, useLayoutEffect, useRef, useState } from "./libraries/preact.js";
import uPlot from "./libraries/uplot.js";
import { counted, number } from "./words.js";

// Okabe and Ito's, which stay apart for colour-blind readers.
export const COLOURS = ["#1f8ac0", "#d55e00", "#009e73", "#e69f00", "#cc79a7", "#56b4e9", "#999933", "#9467bd"];
const STEPS = [1, 2, 3, 4, 6, 7, 12, 14, 24, 28, 48, 60, 96, 120, 240, 480, 960, 2400, 4800];
const darkness = matchMedia("(prefers-color-scheme: dark)");

export const periodLabel = (period) => period.replace(/T(\d\d:\d\d).*/, " $1");

// Each series is { label, counts }. `onRange` gets the numbers of the first and last period that were dragged over.
export function Chart({ periods, by, series, gaps = [], height = 170, isSmall = false, onRange }) {
  const box = useRef(), latest = useRef({});
  const [at, setAt] = useState(null);
  Object.assign(latest.current, { onRange, gaps });
  useLayoutEffect(() => {
    const ink = () => getComputedStyle(box.current).color;
    const axis = { show: !isSmall, stroke: ink, font: "12px system-ui", ticks: { show: false } };
    const place = (plot, x) => Math.max(0, Math.min(periods.length - 1, Math.round(plot.posToVal(x, "x"))));
    const half = periodLabel(periods[0]).length * 3.6, room = () => box.current.clientWidth - 68;
    const fits = (n) => Math.min(44 + ((n + 0.5) / periods.length) * room(), 24 + (1 - (n + 0.5) / periods.length) * room()) > half;
    const bars = { paths: uPlot.paths.bars({ size: [0.85, 60] }), fill: COLOURS[0], width: 0 };
    const options = {
      width: box.current.clientWidth,
      height,
      legend: { show: false },
      padding: isSmall ? [0, 0, 0, 0] : [14, 24, 0, 0],
      cursor: { show: !isSmall, y: false, points: { show: false }, drag: { setScale: false, x: true, dist: 4 } },
      scales: { x: { time: false, range: [-0.5, periods.length - 0.5] }, y: { range: (_, low, high) => [0, high || 1] } },
      axes: [
        { ...axis, size: 28, space: periods[0].length > 10 ? 130 : 95, incrs: STEPS, grid: { show: false }, values: (_, ticks) => ticks.map((n) => (fits(n) ? periodLabel(periods[n] ?? "") : "")) },
        { ...axis, size: 44, grid: { stroke: "#8883", width: 1 }, values: (_, ticks) => ticks.map((n) => (Number.isInteger(n) ? n.toLocaleString("en", { notation: "compact" }) : "")) },
      ],
      series: [{}, ...series.map((_, n) => ({ points: { show: series.length > 1 && periods.length === 1 }, ...(series.length > 1 ? { stroke: COLOURS[n % COLOURS.length], width: 2 } : bars) }))],
      hooks: {
        setCursor: [(plot) => setAt(plot.cursor.idx)],
        setSelect: [(plot) => latest.current.onRange?.(place(plot, plot.select.left), place(plot, plot.select.left + plot.select.width))],
        drawClear: [(plot) => markGaps(plot, latest.current.gaps)],
      },
    };
    const plot = new uPlot(options, [[...periods.keys()], ...series.map(({ counts }) => counts)], box.current);
    // uPlot keeps the click that ends a drag to itself.
    plot.over.addEventListener("click", (event) => latest.current.onRange?.(place(plot, event.offsetX), place(plot, event.offsetX)));
    const resizing = new ResizeObserver(() => box.current && plot.setSize({ width: box.current.clientWidth, height }));
    const repaint = (latest.current.repaint = () => plot.redraw());
    resizing.observe(box.current);
    darkness.addEventListener("change", repaint);
    return () => (resizing.disconnect(), darkness.removeEventListener("change", repaint), plot.destroy());
  }, [JSON.stringify([periods, series])]);
  useEffect(() => void (gaps.some(Boolean) && latest.current.repaint()), [gaps.join()]);

  const values = series.length > 1 ? series.map(({ label, counts }) => `${label} ${number(counts[at])}`).join(", ") : counted(series[0].counts[at], "post");
  const hint = `By ${by}. ${matchMedia("(hover: none)").matches ? "Tap a period, or use Dates" : "Drag to choose a range"}.${gaps.some(Boolean) ? " Orange marks gaps in collecting." : ""}`;
  return html`
    <div class="chart" ref=${box} role="img" style=${{ height: `${height}px` }}
      aria-label="Posts from ${periodLabel(periods[0])} to ${periodLabel(periods.at(-1))}"></div>
    ${!isSmall && html`<p class="quiet readout">${periods[at] ? `${periodLabel(periods[at])}: ${values}${gaps[at] ? ` (gap: ${gaps[at]})` : ""}` : hint}</p>`}`;
}

function markGaps(plot, gaps) {
  plot.ctx.save();
  plot.ctx.fillStyle = COLOURS[1];
  gaps.forEach((gap, n) => {
    const left = plot.valToPos(n - 0.5, "x", true);
    if (gap) plot.ctx.fillRect(left, plot.bbox.top - 8 * devicePixelRatio, plot.valToPos(n + 0.5, "x", true) - left, 4 * devicePixelRatio);
  });
  plot.ctx.restore();
}
