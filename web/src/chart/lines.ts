import type { EChartsOption, LineSeriesOption } from "echarts";
import { type Axis, categoryAxis, categoryNames, quantityAxis, timeAxis, yQuantity } from "./axes";
import { type Drawing, heightsOf, largest, smallest } from "./drawing";
import { legend, plotArea } from "./legend";
import { readable } from "./readable";
import { isNumber, type Series } from "./series";
import { linesAt, tooltip } from "./tooltip";
import { isOverTime, slider, zoomHeight } from "./zoom";

/** Up to this many, each point of a line is marked. */
const FEW_POINTS = 12;
/** About a line's width, as a share of the plot's height. */
const HAIR = 0.005;

/** `place` indexes the frame, for the tooltip. */
export type Point = [x: number, y: number | null, place: number];

export function overlayStyle({ theme }: Drawing): LineSeriesOption {
  return { type: "line", color: theme.ink, lineStyle: { type: [5, 4], width: 1.5 }, z: 5 };
}

function xAxis(drawing: Drawing): Axis {
  const { spec, frame } = drawing;
  if (isOverTime(spec)) return timeAxis(drawing);
  if (spec.x.unit === "text") return categoryAxis(drawing, categoryNames(drawing), "across");
  const values = frame.xs.filter(isNumber);
  return quantityAxis(drawing, { ...spec.x, values, isLog: spec.logX }, "across");
}

/** Where each of the frame's `xs` lies on the axis, or null if it cannot be shown. */
function positions({ spec, frame }: Drawing): (number | null)[] {
  return frame.xs.map((x, place) => {
    if (spec.x.unit === "text") return place;
    if (!isNumber(x) || (spec.logX && x <= 0)) return null;
    return isOverTime(spec) ? x * 1000 : x;
  });
}

export function linePoints(drawing: Drawing, { values }: Series): Point[] {
  return positions(drawing).flatMap((x, place): Point[] => {
    const y = values[place];
    if (x === null || y === undefined) return [];
    return [[x, y !== null && drawing.spec.logY && y <= 0 ? null : y, place]];
  });
}

/** A step that is followed by a gap needs a point at its end, in every series of the stack. */
function stepPoints(drawing: Drawing, { values }: Series): Point[] {
  const all = [...drawing.frame.series, ...drawing.frame.overlays];
  const startsGap = (place: number): boolean =>
    all.some((series) => series.values[place] === null && series.values[place - 1] != null);
  const at = (x: number, place: number): Point => {
    const y = values[place];
    return [x, y === undefined ? 0 : y, place];
  };
  return positions(drawing).flatMap((x, place) => {
    if (x === null) return [];
    return startsGap(place) ? [at(x, place - 1), at(x, place)] : [at(x, place)];
  });
}

/** Without a dot, a value that has a gap on either side would not be drawn at all. */
function dots(data: Point[], marksAll: boolean): LineSeriesOption {
  const isKnown = (i: number): boolean => isNumber(data[i]?.[1]);
  const isMarked = (i: number): boolean =>
    marksAll || (isKnown(i) && !isKnown(i - 1) && !isKnown(i + 1));
  const showSymbol = data.some((_, i) => isMarked(i));
  return {
    symbol: "circle",
    showSymbol,
    symbolSize: (_, { dataIndex }) => (!showSymbol || isMarked(dataIndex) ? 6 : 0),
  };
}

/** Whether each line lies so close to an earlier one that it would hide it. */
function coverings(drawing: Drawing): boolean[] {
  const { series } = drawing.frame;
  const heights = heightsOf(drawing, false);
  const range = largest(heights) - (drawing.spec.isCropped ? smallest(heights) : 0);
  const hides = (over: Series, under: Series): boolean =>
    under.values.every((below, place) => {
      const above = over.values[place];
      return !isNumber(below) || (isNumber(above) && Math.abs(above - below) <= range * HAIR);
    });
  return series.map((over, i) => series.slice(0, i).some((under) => hides(over, under)));
}

/** Lines, and the filled and stacked steps of areas. */
export function lines(drawing: Drawing): EChartsOption {
  const { spec, frame, colours } = drawing;
  const areAreas = spec.kind === "areas";
  const course = (series: Series): LineSeriesOption => {
    const data = (areAreas ? stepPoints : linePoints)(drawing, series);
    return {
      type: "line",
      name: series.name,
      data,
      encode: { x: 0, y: 1 },
      step: areAreas && "end",
      ...dots(data, !areAreas && data.length <= FEW_POINTS),
      emphasis: { disabled: true },
    };
  };
  const width = frame.xs.length > drawing.width / 5 ? 1.25 : 2;
  const isDashed = areAreas || spec.logY ? [] : coverings(drawing);
  const look = (i: number): LineSeriesOption =>
    areAreas
      ? { stack: "all", stackStrategy: "all", areaStyle: { opacity: 1 }, lineStyle: { width: 0 } }
      : { lineStyle: { width, type: isDashed[i] ? [8, 8] : "solid" } };
  return {
    legend: legend(drawing),
    grid: plotArea(drawing, zoomHeight(drawing)),
    dataZoom: isOverTime(spec) ? [slider(drawing)] : [],
    xAxis: xAxis(drawing),
    yAxis: quantityAxis(drawing, yQuantity(drawing, heightsOf(drawing, areAreas)), "up"),
    tooltip: tooltip(drawing, "axis", ({ value }) => {
      const [, , place] = value as Point;
      const x = readable(frame.xs[place] ?? null, spec.x.unit, spec.currency);
      return [isOverTime(spec) ? x : `${spec.x.label}: ${x}`, linesAt(drawing, place)];
    }),
    series: [
      ...frame.series.map((series, i) => ({ ...course(series), ...look(i), color: colours[i] })),
      ...frame.overlays.map((series) => ({ ...course(series), ...overlayStyle(drawing) })),
    ],
  };
}
