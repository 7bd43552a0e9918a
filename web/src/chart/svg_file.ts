import { init } from "echarts/core";
import { type Drawing, FONT } from "./drawing";
import { heightFor, optionFor } from "./option";
import { STILL } from "./theme";

const WIDTH = 860;
const MARGIN = 24;
const TITLE_HEIGHT = 36;

function svgElement(tag: string, attributes: Record<string, string | number>): SVGElement {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, String(value));
  return made;
}

/** The chart as the reader has left it, but light and with its title, to stand on its own. */
export function svgFile(onPage: Drawing): Blob {
  const drawing = { ...onPage, theme: STILL, width: WIDTH };
  const { spec } = drawing;
  const holder = document.createElement("div");
  const chart = init(holder, null, { renderer: "svg", width: WIDTH, height: heightFor(drawing) });
  chart.setOption(optionFor(drawing));

  const plot = svgElement("g", { transform: `translate(${MARGIN} ${MARGIN + TITLE_HEIGHT})` });
  plot.append(...(holder.querySelector("svg")?.cloneNode(true).childNodes ?? []));
  chart.dispose();

  const title = svgElement("text", {
    x: MARGIN,
    y: MARGIN + 14,
    fill: STILL.ink,
    "font-family": FONT,
    "font-size": 17,
    "font-weight": 600,
  });
  title.textContent = spec.title + (spec.simulated ? " (simulated data)" : "");

  const width = WIDTH + 2 * MARGIN;
  const height = heightFor(drawing) + TITLE_HEIGHT + 2 * MARGIN;
  const svg = svgElement("svg", { width, height, viewBox: `0 0 ${width} ${height}` });
  svg.append(svgElement("rect", { width, height, fill: STILL.paper }), title, plot);
  return new Blob([new XMLSerializer().serializeToString(svg)], { type: "image/svg+xml" });
}
