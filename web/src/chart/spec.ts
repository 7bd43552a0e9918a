/** What src/report/page_chart.cpp writes for each chart. */
export interface ChartSpec {
  kind: Kind;
  title: string;
  x: Column;
  y: Column[];
  group?: Column;
  overlays: Column[];
  yLabel: string;
  logX: boolean;
  logY: boolean;
  isCropped: boolean;
  currency: string;
  zone: string;
  simulated: boolean;
}

export type Kind =
  | "bars"
  | "stacked-bars"
  | "ranking"
  | "lines"
  | "areas"
  | "boxes"
  | "heat-map"
  | "timeline"
  | "points"
  | "activity";

/** A `time` is the report's wall clock, in seconds from 1970 as if every clock showed UTC. */
export type Unit =
  | "text"
  | "count"
  | "number"
  | "gpus"
  | "gpu-hours"
  | "seconds"
  | "fraction"
  | "money"
  | "time"
  | "relative-time"
  | "joules"
  | "watts"
  | "mebibytes"
  | "celsius"
  | "megahertz"
  | "grams"
  | "nanoseconds"
  | "bytes";

/** Null is unknown, and is never drawn as zero. */
export type Cell = number | string | null;

export interface Column {
  label: string;
  unit: Unit;
  cells: Cell[];
}
