import type { CustomSeriesRenderItem, EChartsOption } from "echarts";
import { categoryAxis, quantityAxis } from "./axes";
import { type Drawing, largest, smallest } from "./drawing";
import { colourKey, KEY_HEIGHT } from "./heat_map";
import { plotArea } from "./legend";
import { isNumber } from "./series";
import type { ChartSpec } from "./spec";
import { tooltip } from "./tooltip";

/** Cool to warm, and visible on either paper. */
const RAMP = ["#2c64b0", "#6cbcea", "#ddcc77", "#e69f00", "#c8401a"];
const BAR_SHARE = 0.76;

type Bar = [start: number, end: number, lane: number, value: number, row: number];

export function lanesOf({ group }: ChartSpec): string[] {
  return [...new Set(group?.cells.map(String))];
}

function barsOf(spec: ChartSpec): Bar[] {
  const laneOf = new Map(lanesOf(spec).map((name, lane) => [name, lane]));
  return spec.x.cells.flatMap((start, row): Bar[] => {
    const [end, value] = spec.y.map(({ cells }) => cells[row]);
    const lane = laneOf.get(String(spec.group?.cells[row])) ?? 0;
    return isNumber(start) && isNumber(end) && isNumber(value)
      ? [[start, end, lane, value, row]]
      : [];
  });
}

const drawBar: CustomSeriesRenderItem = (_, api) => {
  const [left = 0, middle = 0] = api.coord([api.value(0), api.value(2)]);
  const [right = 0] = api.coord([api.value(1), api.value(2)]);
  const [, laneHeight = 0] = [api.size?.([0, 1]) ?? []].flat();
  const height = laneHeight * BAR_SHARE;
  // A hairline parts neighbours, where there is room for one.
  const width = right - left - Math.min(1, (right - left) / 8);
  return {
    type: "rect",
    shape: { x: left, y: middle - height / 2, width, height },
    style: { fill: String(api.visual("color")) },
  };
};

export function timeline(drawing: Drawing): EChartsOption {
  const { spec } = drawing;
  const [, colour, names] = spec.y;
  const { label = "", unit = "number" } = colour ?? {};
  const lanes = lanesOf(spec);
  const bars = barsOf(spec);
  const values = bars.map(([, , , value]) => value);
  const ends = bars.map(([, end]) => end);
  return {
    grid: plotArea(drawing, KEY_HEIGHT),
    xAxis: {
      ...quantityAxis(drawing, { ...spec.x, values: ends, isLog: false }, "across"),
      max: largest(ends),
    },
    yAxis: categoryAxis(drawing, lanes, "up"),
    visualMap: {
      ...colourKey(drawing, label, unit, smallest(values), largest(values)),
      dimension: 3,
      inRange: { color: RAMP },
    },
    tooltip: tooltip(drawing, "item", (pointed) => {
      const [start, end, lane, value, row] = pointed.value as Bar;
      const lines = [
        { name: label, unit, value },
        { name: "Lasts", unit: spec.x.unit, value: end - start },
      ];
      return [`${lanes[lane]}, ${names?.cells[row] ?? ""}`, lines];
    }),
    series: {
      type: "custom",
      data: bars,
      encode: { x: [0, 1], y: 2 },
      renderItem: drawBar,
      progressive: 0,
    },
  };
}
