import type { TooltipComponentOption } from "echarts";
import { element } from "../dom";
import type { Drawing } from "./drawing";
import { readable } from "./readable";
import type { Unit } from "./spec";

export interface TooltipLine {
  name: string;
  value: number | null | undefined;
  unit: Unit;
  colour?: string | undefined;
}

/** What ECharts says of the thing under the pointer. */
export interface Pointed {
  dataIndex: number;
  name: string;
  value: unknown;
}

const MOST_LINES = 16;

function row({ name, value, unit, colour }: TooltipLine, currency: string): HTMLElement {
  const swatch = element("i", "");
  swatch.style.background = colour ?? "";
  const figure = element("b", "", readable(value ?? null, unit, currency));
  return element("div", "", ...(colour ? [swatch] : []), element("span", "", name), figure);
}

/** ECharts would take a string for markup, so it is given elements. */
export function tooltip(
  { spec, theme }: Drawing,
  trigger: "axis" | "item",
  describe: (pointed: Pointed) => [title: string, lines: TooltipLine[]],
): TooltipComponentOption {
  return {
    trigger,
    confine: true,
    transitionDuration: 0,
    backgroundColor: theme.paper,
    borderColor: theme.rule,
    textStyle: { color: theme.ink, fontSize: 12 },
    axisPointer: {
      type: spec.kind === "lines" || spec.kind === "areas" ? "line" : "shadow",
      lineStyle: { color: theme.softInk },
      shadowStyle: { color: theme.softInk, opacity: 0.1 },
    },
    formatter: (parameters) => {
      const pointed = [parameters].flat()[0];
      if (!pointed) return "";
      const [title, lines] = describe(pointed);
      const rows = lines.slice(0, MOST_LINES).map((line) => row(line, spec.currency));
      return element("div", "tooltip", element("strong", "", title), ...rows);
    },
  };
}

/** Every series' value at one of the frame's `xs`. */
export function linesAt({ frame, colours, theme }: Drawing, place: number): TooltipLine[] {
  return [...frame.series, ...frame.overlays]
    .map(({ name, unit, values }, i) => ({
      name,
      unit,
      value: values[place],
      colour: colours[i] ?? theme.ink,
    }))
    .filter(({ value }) => value !== undefined);
}
