import type { XAXisComponentOption } from "echarts";
import { type Drawing, FONT_SIZE, largest, smallest, textWidth } from "./drawing";
import { DAY, evenTickLabel, readable, SYMBOLS, tickLabel, timeOfDay } from "./readable";
import { croppedScale, linearScale, logScale } from "./scales";
import { isNumber } from "./series";
import type { Unit } from "./spec";

/** Fits either axis. */
export type Axis = XAXisComponentOption & { mainType?: never };

export type Direction = "across" | "up";

const WIDTH_OF_TICK = 64;
const TICKS_UP = 6;
/** A word that only just fits by our measure is broken by ECharts's. */
const WIDTH_DOUBT = 1.08;
const MONTHS = ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"];

/** The label, with the unit unless the label or the ticks already name it. */
function title({ label, unit, isLog }: Quantity, currency: string): string {
  const name = new Map<Unit, string>([
    ...SYMBOLS,
    ["gpus", "GPUs"],
    ["gpu-hours", "GPU-hours"],
    ["money", currency],
  ]).get(unit);
  const isNamed = !name || (!SYMBOLS.has(unit) && label.includes(name.slice(0, 3)));
  const asides = [...(isNamed ? [] : [name]), ...(isLog ? ["log scale"] : [])];
  return asides.length > 0 ? `${label} (${asides.join(", ")})` : label;
}

function named({ theme }: Drawing, name: string, direction: Direction) {
  return {
    name,
    nameLocation: "middle",
    nameGap: direction === "across" ? 28 : 36,
    nameTextStyle: { color: theme.softInk },
    axisTick: { show: false },
    axisLine: { show: false, lineStyle: { color: theme.rule } },
    splitLine: { show: true, lineStyle: { color: theme.faintRule } },
  } as const;
}

export interface Quantity {
  label: string;
  unit: Unit;
  values: number[];
  isLog: boolean;
}

export function quantityAxis(
  drawing: Drawing,
  quantity: Quantity,
  direction: Direction,
): Axis & { min: number } {
  const { unit, values, isLog } = quantity;
  const mostTicks =
    direction === "up" ? TICKS_UP : Math.min(Math.max((drawing.width - 80) / WIDTH_OF_TICK, 3), 10);
  const evenScale = drawing.spec.isCropped ? croppedScale : linearScale;
  const { min, max, ticks } = (isLog ? logScale : evenScale)(values, unit, mostTicks);
  return {
    ...named(drawing, title(quantity, drawing.spec.currency), direction),
    type: isLog ? "log" : "value",
    min,
    max,
    axisTick: { show: false, customValues: ticks },
    axisLabel: {
      color: drawing.theme.softInk,
      customValues: ticks,
      hideOverlap: true,
      formatter: (value: number) =>
        isLog ? tickLabel(value, unit) : evenTickLabel(value, ticks, unit),
    },
  } as Axis & { min: number };
}

/** The quantity that the series measure. */
export function yQuantity({ spec }: Drawing, values: number[]): Quantity {
  const label = spec.yLabel || (spec.y.length === 1 ? spec.y[0]?.label : "");
  return { label: label ?? "", unit: spec.y[0]?.unit ?? "number", values, isLog: spec.logY };
}

function dateLabel(wallMs: number, spanS: number): string {
  const date = new Date(wallMs);
  if (wallMs % (DAY * 1000) !== 0) return timeOfDay(wallMs / 1000);
  const month = MONTHS[date.getUTCMonth()];
  const startsMonth = date.getUTCDate() === 1 && spanS > 150 * DAY;
  return startsMonth ? `${month} ${date.getUTCFullYear()}` : `${date.getUTCDate()} ${month}`;
}

/** In milliseconds, as ECharts wants. */
export function timeAxis(drawing: Drawing): Axis {
  const { spec, frame, theme, width } = drawing;
  const times = frame.xs.filter(isNumber);
  const [first, last] = [smallest(times), largest(times)];
  const isRelative = spec.x.unit === "relative-time";
  const dates = new Set([first, last].map((s) => readable(s, "time", "").slice(0, 10)));
  const name = isRelative
    ? "Time on the input's clock"
    : `${[...dates].join(" to ")}, ${spec.zone}`;
  return {
    ...named(drawing, name, "across"),
    type: "time",
    splitNumber: Math.max(Math.round(width / 130), 2),
    axisLine: { show: true, lineStyle: { color: theme.rule } },
    axisTick: { show: true },
    splitLine: { show: false },
    axisLabel: {
      color: theme.softInk,
      hideOverlap: true,
      formatter: (ms: number) =>
        isRelative ? tickLabel(ms / 1000, "relative-time") : dateLabel(ms, last - first),
    },
  };
}

export function categoryNames({ spec, frame }: Drawing): string[] {
  return frame.xs.map((x) => readable(x, spec.x.unit, spec.currency));
}

/** Few names must all show, so they wrap or tilt. Of a long sequence, some are enough. */
function labelsAcross(names: string[], width: number) {
  const room = (width - 70) / names.length - 6;
  if (names.length > 16) return { hideOverlap: true, width: 110, overflow: "truncate" } as const;
  const widestWord = largest(names.flatMap((name) => name.split(" ")).map(textWidth));
  return widestWord * WIDTH_DOUBT <= room
    ? ({ interval: 0, width: room, overflow: "break" } as const)
    : ({ interval: 0, width: 110, overflow: "truncate", rotate: 35 } as const);
}

/** Names that begin alike cannot be told apart once cut, so they take two lines where rows allow. */
function labelsUp({ spec, theme, width }: Drawing, names: string[]) {
  const room = Math.min(width * 0.36, 220);
  const hasTallRows = spec.kind === "ranking" && theme.heightShare === 1 && names.length <= 30;
  const fitsTwoLines = (name: string): boolean => {
    const words = name.split(" ");
    const fits = (line: string[]): boolean => textWidth(line.join(" ")) * WIDTH_DOUBT <= room;
    return words.some((_, i) => fits(words.slice(0, i)) && fits(words.slice(i)));
  };
  // Names that may wrap take all of their room, even if they need less.
  const wouldBeCut = largest(names.map(textWidth)) > room;
  return wouldBeCut && hasTallRows && names.every(fitsTwoLines)
    ? ({ interval: 0, width: room, overflow: "break", lineHeight: FONT_SIZE } as const)
    : ({ width: room, overflow: "truncate" } as const);
}

export function categoryAxis(drawing: Drawing, names: string[], direction: Direction): Axis {
  const { spec, theme, width } = drawing;
  const labels =
    direction === "across"
      ? { color: theme.softInk, ...labelsAcross(names, width) }
      : { color: theme.ink, ...labelsUp(drawing, names) };
  return {
    ...named(drawing, direction === "across" ? spec.x.label : "", direction),
    type: "category",
    data: names,
    inverse: direction === "up",
    axisLine: { show: true, lineStyle: { color: theme.rule } },
    splitLine: { show: false },
    axisLabel: labels,
  };
}
