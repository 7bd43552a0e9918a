// Numbers as people read them, spelt as src/base/figures.cpp does for the rest of the page.
import type { Cell, Unit } from "./spec";

export const MINUTE = 60;
export const HOUR = 3600;
export const DAY = 86_400;

/** Of the physical units. A chart keeps to one, so that its figures compare at a glance. */
export const SYMBOLS = new Map<Unit, string>([
  ["joules", "J"],
  ["watts", "W"],
  ["celsius", "°C"],
  ["megahertz", "MHz"],
  ["grams", "g"],
]);

export const FINE_TIMES = ["ns", "µs", "ms", "s"];
const SIZES = ["B", "kB", "MB", "GB", "TB"];
const MEMORIES = ["MiB", "GiB", "TiB"];

const whole = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const threeDigits = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });
const exact = new Intl.NumberFormat("en", { maximumSignificantDigits: 6 });
const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 4 });

function number(value: number): string {
  return (Math.abs(value) >= 99.95 ? whole : threeDigits).format(value);
}

function share(fraction: number): string {
  const percent = fraction * 100;
  if (percent < 0 && percent > -9.95) return percent > -0.05 ? "0.0%" : `${percent.toFixed(1)}%`;
  if (percent > 0 && percent < 0.05) return "<0.1%";
  if (percent >= 99.95 && percent < 100 - 1e-9) return ">99.9%";
  const needsDecimal = (percent > 0 && percent < 9.95) || (percent >= 99.5 && percent < 99.95);
  return `${percent.toFixed(needsDecimal ? 1 : 0)}%`;
}

function duration(seconds: number): string {
  if (seconds > 0 && seconds < 0.9995) return scaled(seconds * 1e9, FINE_TIMES, number);
  if (seconds < 10) return `${threeDigits.format(seconds)} s`;
  if (seconds < 100) return `${seconds.toFixed(0)} s`;
  if (seconds < HOUR) return `${(seconds / MINUTE).toFixed(0)} min`;
  if (seconds < 2 * DAY) return `${(seconds / HOUR).toFixed(1)} h`;
  return `${(seconds / DAY).toFixed(1)} d`;
}

/** In the first of `symbols` that keeps the figure under 1,000. */
function scaled(
  value: number,
  symbols: string[],
  format: (figure: number) => string,
  factor = 1000,
): string {
  const fitting = symbols.findIndex((_, step) => Math.abs(value) < 999.5 * factor ** step);
  const step = fitting < 0 ? symbols.length - 1 : fitting;
  return `${format(value / factor ** step)} ${symbols[step]}`;
}

/** `08:30`. */
export function timeOfDay(wallS: number): string {
  return new Date(wallS * 1000).toISOString().slice(-13, -8);
}

/** For tooltips and category labels. */
export function readable(cell: Cell, unit: Unit, currency: string): string {
  if (typeof cell !== "number") return cell ?? "unknown";
  switch (unit) {
    case "seconds":
      return duration(cell);
    case "nanoseconds":
      return scaled(cell, FINE_TIMES, number);
    case "bytes":
      return scaled(cell, SIZES, number);
    case "mebibytes":
      return scaled(cell, MEMORIES, number, 1024);
    case "fraction":
      return share(cell);
    case "money":
      return `${Math.abs(cell) < 100 ? cell.toFixed(2) : number(cell)} ${currency}`.trim();
    case "time":
      return `${new Date(cell * 1000).toISOString().slice(0, 10)} ${timeOfDay(cell)}`;
    case "relative-time":
      return `day ${Math.floor(cell / DAY)} ${timeOfDay(cell)}`;
    default:
      return `${number(cell)} ${SYMBOLS.get(unit) ?? ""}`.trim();
  }
}

function roundDuration(seconds: number): string {
  if (seconds >= DAY && seconds % (DAY / 2) === 0) return `${exact.format(seconds / DAY)} d`;
  if (seconds >= HOUR) return `${threeDigits.format(seconds / HOUR)} h`;
  if (seconds >= MINUTE) return `${threeDigits.format(seconds / MINUTE)} min`;
  return seconds === 0 ? "0" : scaled(seconds * 1e9, FINE_TIMES, exact.format);
}

/** For an axis, whose values are round and whose title names the unit. */
export function tickLabel(value: number, unit: Unit, reach = Math.abs(value)): string {
  switch (unit) {
    case "seconds":
      return roundDuration(value);
    case "nanoseconds":
      return value === 0 ? "0" : scaled(value, FINE_TIMES, exact.format);
    case "bytes":
      return value === 0 ? "0" : scaled(value, SIZES, exact.format);
    case "mebibytes":
      return value === 0 ? "0" : scaled(value, MEMORIES, exact.format, 1024);
    case "fraction":
      return `${exact.format(value * 100)}%`;
    case "relative-time":
      return value % DAY === 0 ? `day ${value / DAY}` : timeOfDay(value);
    default:
      return (reach >= 1e6 ? compact : exact).format(value);
  }
}

/** Ticks at 18 h, 1 d and 30 h, or at 500,000 and 1M, would change their form along one axis. */
export function evenTickLabel(value: number, ticks: number[], unit: Unit): string {
  if (unit === "seconds" && value >= DAY && ticks.some((tick) => tick % (DAY / 2) !== 0)) {
    return `${value / HOUR} h`;
  }
  return tickLabel(value, unit, Math.max(...ticks.map(Math.abs)));
}
