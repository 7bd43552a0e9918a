import type { EChartsOption, LineSeriesOption, ScatterSeriesOption } from "echarts";
import { quantityAxis, yQuantity } from "./axes";
import { type Drawing, heightsOf } from "./drawing";
import { legend, plotArea } from "./legend";
import { linePoints, overlayStyle, type Point } from "./lines";
import { readable } from "./readable";
import { isNumber, type Series } from "./series";
import { linesAt, tooltip } from "./tooltip";

/** Past this many, dots are drawn small and faint, so that their density shows. */
const CROWD = 200;

/** A scatter plot. */
export function points(drawing: Drawing): EChartsOption {
  const { spec, frame, colours } = drawing;
  const isCrowded = frame.xs.length > CROWD;
  const course = (series: Series) => ({
    name: series.name,
    data: linePoints(drawing, series).filter(([, y]) => y !== null),
    encode: { x: 0, y: 1 },
  });
  const dots = (series: Series, i: number): ScatterSeriesOption => ({
    ...course(series),
    type: "scatter",
    color: colours[i],
    symbolSize: isCrowded ? 4 : 9,
    itemStyle: { opacity: isCrowded ? 0.45 : 0.85 },
  });
  const line = (series: Series): LineSeriesOption => {
    const drawn = course(series);
    drawn.data.sort(([a], [b]) => a - b);
    return { ...drawn, ...overlayStyle(drawing), showSymbol: false, silent: true };
  };
  const values = frame.xs.filter(isNumber);
  return {
    legend: legend(drawing),
    grid: plotArea(drawing),
    xAxis: quantityAxis(drawing, { ...spec.x, values, isLog: spec.logX }, "across"),
    yAxis: quantityAxis(drawing, yQuantity(drawing, heightsOf(drawing, false)), "up"),
    tooltip: tooltip(drawing, "item", ({ value }) => {
      const [x, , place] = value as Point;
      const title = `${spec.x.label}: ${readable(x, spec.x.unit, spec.currency)}`;
      return [title, linesAt(drawing, place)];
    }),
    series: [...frame.series.map(dots), ...frame.overlays.map(line)],
  };
}
