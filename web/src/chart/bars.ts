import type { BarSeriesOption, EChartsOption, LineSeriesOption } from "echarts";
import { categoryAxis, categoryNames, quantityAxis, yQuantity } from "./axes";
import { type Drawing, heightsOf, textWidth } from "./drawing";
import { legend, plotArea } from "./legend";
import { overlayStyle } from "./lines";
import { readable } from "./readable";
import { isNumber, type Series } from "./series";
import { linesAt, tooltip } from "./tooltip";

const WIDEST_BAR = 56;

/** Whether every bar has room for its figure. */
function hasLabels({ spec, frame, width }: Drawing): boolean {
  if (spec.kind === "ranking") return frame.series.length === 1;
  const room = Math.min(
    (0.72 * (width - 70)) / (frame.xs.length * frame.series.length),
    WIDEST_BAR,
  );
  const fits = ({ unit, values }: Series): boolean =>
    values.every(
      (value) => !isNumber(value) || textWidth(readable(value, unit, spec.currency)) <= room,
    );
  return spec.kind === "bars" && frame.series.every(fits);
}

function barSeries(drawing: Drawing): BarSeriesOption[] {
  const { spec, frame, colours, theme } = drawing;
  const isRanking = spec.kind === "ranking";
  const show = hasLabels(drawing);
  return frame.series.map(({ name, unit, values }, i) => ({
    type: "bar",
    name,
    data: values.map((value) => (isNumber(value) && (value > 0 || !spec.logY) ? value : null)),
    color: colours[i],
    stack: spec.kind === "bars" ? undefined : "all",
    barMaxWidth: isRanking ? 24 : WIDEST_BAR,
    barGap: "8%",
    barCategoryGap: frame.xs.length > 40 && !isRanking ? "8%" : "30%",
    label: {
      show,
      position: isRanking ? "right" : "top",
      distance: 4,
      fontSize: 11,
      color: theme.softInk,
      formatter: ({ dataIndex }) => readable(values[dataIndex] ?? null, unit, spec.currency),
    },
  }));
}

function overlaySeries(drawing: Drawing): LineSeriesOption[] {
  return drawing.frame.overlays.map(({ name, values }) => ({
    ...overlayStyle(drawing),
    name,
    data: values.map((value) => value ?? null),
    step: "middle",
    showSymbol: values.length === 1,
  }));
}

/** Upright bars, side by side or stacked, and the lying bars of a ranking. */
export function bars(drawing: Drawing): EChartsOption {
  const { spec, frame } = drawing;
  const names = categoryNames(drawing);
  const quantity = yQuantity(drawing, heightsOf(drawing, spec.kind !== "bars"));
  const common = {
    legend: legend(drawing),
    grid: plotArea(drawing),
    tooltip: tooltip(drawing, "axis", ({ name, dataIndex }) => [name, linesAt(drawing, dataIndex)]),
    series: [...barSeries(drawing), ...overlaySeries(drawing)],
  };
  if (spec.kind !== "ranking") {
    return {
      ...common,
      xAxis: categoryAxis(drawing, names, "across"),
      yAxis: quantityAxis(drawing, quantity, "up"),
    };
  }
  const xAxis = quantityAxis({ ...drawing, width: drawing.width * 0.8 }, quantity, "across");
  if (frame.series.length === 1) {
    common.grid.right = 8 + textWidth(readable(Number(xAxis.max), quantity.unit, spec.currency));
  }
  return { ...common, xAxis, yAxis: categoryAxis(drawing, names, "up") };
}
