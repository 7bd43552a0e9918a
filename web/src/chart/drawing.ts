import { type Frame, isNumber, type Series } from "./series";
import type { ChartSpec } from "./spec";
import type { Theme } from "./theme";

/** Everything on which a chart's look depends. */
export interface Drawing {
  spec: ChartSpec;
  frame: Frame;
  /** One for each of the frame's series. */
  colours: string[];
  theme: Theme;
  width: number;
  /** The series that the reader has switched off in the legend. */
  hidden: string[];
  /** The part of a time axis that the reader has chosen, in per cent. */
  zoom: { start: number; end: number };
}

/** Every number that the quantity axis must reach. */
export function heightsOf({ frame, hidden }: Drawing, isStacked: boolean): number[] {
  const shown = (all: Series[]) => all.filter(({ name }) => !hidden.includes(name));
  const series = shown(frame.series);
  const heights = isStacked
    ? frame.xs.map((_, place) => series.reduce((sum, { values }) => sum + (values[place] ?? 0), 0))
    : series.flatMap(({ values }) => values);
  return [...heights, ...shown(frame.overlays).flatMap(({ values }) => values)].filter(isNumber);
}

export const FONT = "Inter, Helvetica, Arial, sans-serif";
export const FONT_SIZE = 12;

const ruler = document.createElement("canvas").getContext("2d");

export function textWidth(text: string): number {
  if (!ruler) return text.length * FONT_SIZE * 0.6;
  ruler.font = `${FONT_SIZE}px ${FONT}`;
  return ruler.measureText(text).width;
}

export function largest(values: number[]): number {
  return values.reduce((a, b) => Math.max(a, b), Number.NEGATIVE_INFINITY);
}

export function smallest(values: number[]): number {
  return values.reduce((a, b) => Math.min(a, b), Number.POSITIVE_INFINITY);
}
