import { readable } from "./readable";
import type { Cell, ChartSpec, Column, Unit } from "./spec";

/** The spec's rows, turned so that every series has a value or null for every `x`. */
export interface Frame {
  xs: Cell[];
  series: Series[];
  overlays: Series[];
}

export interface Series {
  name: string;
  unit: Unit;
  /** Undefined where a group has no row for that `x`, null where its row says unknown. */
  values: (number | null | undefined)[];
}

export function isNumber(value: unknown): value is number {
  return typeof value === "number";
}

function seriesOf({ label, unit, cells }: Column): Series {
  return { name: label, unit, values: cells.map((cell) => (isNumber(cell) ? cell : null)) };
}

function groupedFrame(spec: ChartSpec, group: Column, y: Series): Frame {
  // Points may share an `x`, and each keeps a place of its own.
  const arePoints = spec.kind === "points";
  const xs = arePoints ? spec.x.cells : [...new Set(spec.x.cells)];
  if (spec.kind === "lines" || spec.kind === "areas") xs.sort((a, b) => Number(a) - Number(b));
  const placeOf = new Map(xs.map((x, place) => [x, place]));
  const place = (row: number) => (arePoints ? row : (placeOf.get(spec.x.cells[row] ?? null) ?? 0));
  const gather = (from: Series, name: string, rows: Iterable<number>): Series => {
    const values: Series["values"] = Array.from(xs, () => undefined);
    for (const row of rows) values[place(row)] = from.values[row];
    return { name, unit: from.unit, values };
  };

  const rowsOf = new Map<string, number[]>();
  group.cells.forEach((cell, row) => {
    const name = readable(cell, group.unit, spec.currency);
    rowsOf.get(name)?.push(row) ?? rowsOf.set(name, [row]);
  });
  return {
    xs,
    series: [...rowsOf].map(([name, rows]) => gather(y, name, rows)),
    overlays: spec.overlays
      .map(seriesOf)
      .map((line) => gather(line, line.name, line.values.keys())),
  };
}

export function frameOf(spec: ChartSpec): Frame {
  // Its rows are bars, which share no `x`.
  if (spec.kind === "timeline") return { xs: [], series: [], overlays: [] };
  const series = spec.y.map(seriesOf);
  // Parts of a span of time that never occur would only crowd the legend.
  const occurs = ({ unit, values }: Series): boolean =>
    series.length === 1 || unit !== "nanoseconds" || values.some((value) => value);
  if (spec.kind === "activity") {
    return { xs: [], series: series.slice(0, -1).filter(occurs), overlays: [] };
  }
  const frame =
    spec.group && series[0]
      ? groupedFrame(spec, spec.group, series[0])
      : { xs: spec.x.cells, series, overlays: spec.overlays.map(seriesOf) };
  if (spec.kind === "boxes" || spec.kind === "heat-map") return frame;
  // A legend entry with nothing drawn would read as zero.
  const isDrawn = ({ values }: Series): boolean => values.some(isNumber);
  return {
    ...frame,
    series: frame.series.filter(isDrawn).filter(occurs),
    overlays: frame.overlays.filter(isDrawn),
  };
}
