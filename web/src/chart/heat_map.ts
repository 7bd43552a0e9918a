import type { ContinuousVisualMapComponentOption, EChartsOption } from "echarts";
import { categoryAxis, categoryNames } from "./axes";
import { type Drawing, heightsOf, largest, smallest } from "./drawing";
import { plotArea } from "./legend";
import { readable } from "./readable";
import { isNumber } from "./series";
import type { Unit } from "./spec";
import { tooltip } from "./tooltip";

export const KEY_HEIGHT = 30;

type Patch = [across: number, down: number, value: number];

/** The strip under a chart that says what its colours mean. */
export function colourKey(
  { spec, theme }: Drawing,
  label: string,
  unit: Unit,
  min: number,
  max: number,
): ContinuousVisualMapComponentOption {
  return {
    type: "continuous",
    min,
    max,
    orient: "horizontal",
    left: "center",
    bottom: 2,
    padding: 0,
    itemWidth: 10,
    itemHeight: 120,
    hoverLink: false,
    text: [readable(max, unit, spec.currency), `${label}   ${readable(min, unit, spec.currency)}`],
    textStyle: { color: theme.softInk },
  };
}

export function heatMap(drawing: Drawing): EChartsOption {
  const { spec, frame, theme } = drawing;
  const { label = "", unit = "number" } = spec.y[0] ?? {};
  const across = categoryNames(drawing);
  const down = frame.series.map(({ name }) => name);
  const heights = heightsOf(drawing, false);
  const [min, max] = [Math.min(smallest(heights), 0), Math.max(largest(heights), 0) || 1];
  const patches = frame.series.flatMap(({ values }, y) =>
    values.flatMap((value, x): Patch[] => (isNumber(value) ? [[x, y, value]] : [])),
  );
  return {
    grid: plotArea(drawing, KEY_HEIGHT),
    xAxis: { ...categoryAxis(drawing, across, "across"), axisLine: { show: false } },
    yAxis: { ...categoryAxis(drawing, down, "up"), axisLine: { show: false } },
    visualMap: { ...colourKey(drawing, label, unit, min, max), inRange: { color: theme.ramp } },
    tooltip: tooltip(drawing, "item", (pointed) => {
      const [x, y, value] = pointed.value as Patch;
      return [`${down[y]}, ${spec.x.label}: ${across[x]}`, [{ name: label, unit, value }]];
    }),
    series: {
      type: "heatmap",
      data: patches,
      progressive: 0,
      itemStyle: { borderColor: theme.paper, borderWidth: 2, borderRadius: 3 },
      emphasis: { disabled: true },
    },
  };
}
