import { largest, smallest } from "./drawing";
import { DAY, HOUR, MINUTE } from "./readable";
import type { Unit } from "./spec";

export interface Scale {
  min: number;
  max: number;
  ticks: number[];
}

const CLOCK_STEPS = [
  ...[1, 2, 5, 10, 15, 30].flatMap((n) => [n, n * MINUTE]),
  ...[1, 2, 3, 6, 12].map((n) => n * HOUR),
].sort((a, b) => a - b);

const LOG_DURATIONS = [
  1,
  10,
  MINUTE,
  10 * MINUTE,
  HOUR,
  6 * HOUR,
  DAY,
  7 * DAY,
  30 * DAY,
  365 * DAY,
];
const MAIN_LOG_DURATIONS = [1, MINUTE, HOUR, DAY, 30 * DAY];

/** The next of 1, 2, 5, 10, 20 and so on. */
function roundUp(least: number): number {
  const power = 10 ** Math.floor(Math.log10(least));
  return power * ([1, 2, 5].find((factor) => factor * power >= least * (1 - 1e-9)) ?? 10);
}

function step(least: number, unit: Unit): number {
  if (unit === "count") return Math.max(roundUp(least), 1);
  if (unit === "mebibytes") return 2 ** Math.ceil(Math.log2(least));
  if (unit !== "seconds" || least < 1) return roundUp(least);
  return CLOCK_STEPS.find((seconds) => seconds >= least) ?? DAY * roundUp(Math.max(least / DAY, 1));
}

/** Always reaches zero, so that lengths can be compared. */
export function linearScale(values: number[], unit: Unit, mostTicks: number): Scale {
  const low = Math.min(smallest(values), 0);
  // Zeros alone still need an axis of some length.
  const reach = Math.max(largest(values), 0) || (low < 0 ? 0 : 1);
  // Rounded shares can sum to a hair over 100%.
  const high = unit === "fraction" && reach < 1.005 ? Math.min(reach, 1) : reach;
  return roundScale(low, high, unit, mostTicks);
}

function roundScale(low: number, high: number, unit: Unit, mostTicks: number): Scale {
  const size = step((high - low) / mostTicks, unit);
  const first = Math.floor(low / size);
  const last = Math.ceil(high / size - 1e-6);
  const ticks = Array.from({ length: last - first + 1 }, (_, i) => (first + i) * size);
  return { min: first * size, max: last * size, ticks };
}

/** Spans only the values, for changes that would vanish beside zero. */
export function croppedScale(values: number[], unit: Unit, mostTicks: number): Scale {
  const [low, high] = [smallest(values), largest(values)];
  if (!(high > low)) return linearScale(values, unit, mostTicks);
  return roundScale(low, high, unit, mostTicks);
}

function powers(base: number, low: number, high: number): number[] {
  const first = Math.floor(Math.log(low) / Math.log(base) + 1e-9);
  const last = Math.max(Math.ceil(Math.log(high) / Math.log(base) - 1e-9), first + 1);
  return Array.from({ length: last - first + 1 }, (_, i) => base ** (first + i));
}

/** Values of a narrow range would crowd between two powers of ten. */
function logMarks(low: number, high: number, unit: Unit, areDoublings: boolean): number[] {
  if (unit === "seconds" && low >= 1) return LOG_DURATIONS;
  if (unit === "gpus" || unit === "mebibytes" || areDoublings) return powers(2, low, high);
  const tens = powers(10, low, high);
  return high < 50 * low ? tens.flatMap((ten) => [ten, 2 * ten, 5 * ten]) : tens;
}

export function logScale(values: number[], unit: Unit, mostTicks: number): Scale {
  const positive = values.filter((value) => value > 0);
  const [low, high] = positive.length > 0 ? [smallest(positive), largest(positive)] : [1, 1];
  const areDoublings = unit === "count" && positive.every((n) => Number.isInteger(Math.log2(n)));
  const marks = logMarks(low, high, unit, areDoublings);
  const min = marks.filter((mark) => mark <= low).at(-1) ?? low;
  const max = marks.find((mark) => mark >= high && mark > min) ?? Math.max(high, 2 * min);
  const ticks = marks.filter((mark) => mark >= min && mark <= max);
  if (ticks.length <= mostTicks + 1) return { min, max, ticks };
  const stride = Math.ceil(ticks.length / (mostTicks + 1));
  const isKept = (tick: number, i: number): boolean =>
    marks === LOG_DURATIONS ? MAIN_LOG_DURATIONS.includes(tick) : i % stride === 0;
  return { min, max, ticks: ticks.filter(isKept) };
}
