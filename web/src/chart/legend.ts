import type { GridComponentOption, LegendComponentOption } from "echarts";
import { type Drawing, textWidth } from "./drawing";

const LINE_HEIGHT = 24;
const GAP = 12;
const ICON_WIDTH = 12;
const WIDEST_NAME = 220;
const MOST_LINES = 6;
const DASHES = "path://M0 0h5v2H0zM7 0h5v2H7z";

function names({ spec, frame }: Drawing): string[] {
  if (["boxes", "heat-map", "timeline"].includes(spec.kind)) return [];
  const all = [...frame.series, ...frame.overlays].map(({ name }) => name);
  return all.length > 1 || spec.y.length > 1 || spec.group ? all : [];
}

/** ECharts wraps a legend but leaves no room for it, so its lines are counted here. */
function lineCount(drawing: Drawing): number {
  let lines = 0;
  let left = 0;
  for (const name of names(drawing)) {
    const width = ICON_WIDTH + 5 + Math.min(textWidth(name), WIDEST_NAME);
    if (width > left) [lines, left] = [lines + 1, drawing.width - 1];
    left -= width + GAP;
  }
  return lines;
}

export function legendHeight(drawing: Drawing): number {
  const lines = lineCount(drawing);
  return LINE_HEIGHT * (lines > MOST_LINES ? 1 : lines);
}

export function legend(drawing: Drawing): LegendComponentOption {
  const { frame, theme, hidden } = drawing;
  return {
    type: lineCount(drawing) > MOST_LINES ? "scroll" : "plain",
    data: names(drawing).map((name, i) => ({
      name,
      icon: i < frame.series.length ? "roundRect" : DASHES,
    })),
    selected: Object.fromEntries(hidden.map((name) => [name, false])),
    top: 2,
    left: 0,
    padding: 0,
    itemGap: GAP,
    itemWidth: ICON_WIDTH,
    itemHeight: ICON_WIDTH,
    itemStyle: { borderWidth: 0 },
    inactiveColor: theme.rule,
    textStyle: { color: theme.ink },
    formatter: (name) => {
      const share = WIDEST_NAME / textWidth(name);
      return share >= 1 ? name : `${[...name].slice(0, name.length * share - 2).join("")}…`;
    },
  };
}

/** The plot, with its labels, fills what the legend and anything below leave. */
export function plotArea(drawing: Drawing, bottom = 0): GridComponentOption {
  const top = legendHeight(drawing);
  return {
    top: top + 16,
    left: 0,
    right: 12,
    bottom,
    outerBounds: { top, left: 0, right: 0, bottom: bottom + 2 },
  };
}
