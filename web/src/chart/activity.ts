import type { CustomSeriesOption, CustomSeriesRenderItem, EChartsOption } from "echarts";
import { type Drawing, largest, textWidth } from "./drawing";
import { type Lane, lanesIn, type Slice } from "./lanes";
import { legend, legendHeight } from "./legend";
import { FINE_TIMES, readable, tickLabel } from "./readable";
import { type TooltipLine, tooltip } from "./tooltip";
import { slider, zoomHeight } from "./zoom";

const AXIS_HEIGHT = 34;
const LANE_GAP = 8;
const HALF_OF_TICK_LABEL = 26;
const PIXELS_IN_SLICE = 3;

function laneHeight(lanes: Lane[]): number {
  return Math.min(Math.max(300 / lanes.length, 36), 130);
}

export function activityHeight({ spec }: Drawing): number {
  const lanes = lanesIn(spec);
  return lanes.length * laneHeight(lanes) + AXIS_HEIGHT + LANE_GAP;
}

function shareOf({ start, end, times }: Slice, parts: number[]): number {
  return parts.reduce((sum, part) => sum + (times[part] ?? 0), 0) / (end - start);
}

/** Draws one series of each lane as a single shape, on top of those `below` it. */
function band(views: Slice[][], part: number, below: number[]): CustomSeriesRenderItem {
  return ({ dataIndex }, api) => {
    const [origin = 0, middle = 0] = api.coord([api.value(0), dataIndex]);
    const [perUnit = 0, room = 0] = [api.size?.([1, 1]) ?? []].flat();
    const height = room - LANE_GAP;
    const corners = (slice: Slice, share: number): number[][] =>
      [slice.start, slice.end].map((time) => [
        // Zoomed far in, a slice may end too far off for a browser to draw.
        Math.min(Math.max(origin + (time - Number(api.value(0))) * perUnit, 0), api.getWidth()),
        middle + height * (0.5 - share),
      ]);
    const view = views[dataIndex] ?? [];
    const top = view.flatMap((slice) => corners(slice, shareOf(slice, [...below, part])));
    const bottom = view.flatMap((slice) => corners(slice, shareOf(slice, below)));
    return {
      type: "polygon",
      shape: { points: [...top, ...bottom.reverse()] },
      style: { fill: String(api.visual("color")) },
    };
  };
}

/** Unseen, but under the pointer: each slice of each lane, for its tooltip. */
const target: CustomSeriesRenderItem = (_, api) => {
  const [left = 0, middle = 0] = api.coord([api.value(0), api.value(2)]);
  const [right = 0] = api.coord([api.value(1), api.value(2)]);
  const [, room = 0] = [api.size?.([0, 1]) ?? []].flat();
  return {
    type: "rect",
    shape: { x: left, y: middle - room / 2, width: right - left, height: room },
    style: { fill: "transparent" },
    emphasis: { style: { fill: "#80808055" } },
  };
};

/** With as many digits as tell the ticks apart, however far in the reader has zoomed. */
function timeLabel(ns: number, to: number): string {
  if (ns === 0) return tickLabel(0, "nanoseconds");
  const step = Math.min(Math.max(Math.floor(Math.log10(to) / 3), 0), 3);
  const figure = (ns / 1000 ** step).toLocaleString("en", { maximumFractionDigits: 9 });
  return `${figure} ${FINE_TIMES[step]}`;
}

/** A lane for each group, which shows more of its rows the further it is zoomed in. */
export function activity(drawing: Drawing): EChartsOption {
  const { spec, frame, colours, theme, hidden, zoom, width } = drawing;
  const lanes = lanesIn(spec);
  const whole = largest(lanes.map(({ end }) => end));
  const [from, to] = [(whole * zoom.start) / 100, (whole * zoom.end) / 100];
  const most = Math.min(width / PIXELS_IN_SLICE, 2400 / lanes.length);
  const views = lanes.map((lane) => lane.view(from, to, most));
  const parts = frame.series.map(({ name }) => spec.y.findIndex(({ label }) => label === name));
  const isShown = (part: number): boolean => !hidden.includes(spec.y[part]?.label ?? "");

  const bands = frame.series.map(
    ({ name }, i): CustomSeriesOption => ({
      type: "custom",
      name,
      color: colours[i],
      data: lanes.map((_, lane) => [from, lane]),
      encode: { x: 0, y: 1 },
      renderItem: band(views, parts[i] ?? 0, parts.slice(0, i).filter(isShown)),
      clip: true,
      silent: true,
    }),
  );
  const targets = views.flatMap((view, lane) => view.map((slice) => ({ lane, slice })));
  const describe = (index: number): [string, TooltipLine[]] => {
    const { lane = 0, slice } = targets[index] ?? {};
    const at = readable(slice?.start ?? null, spec.x.unit, "");
    const lines = frame.series.map(({ name, unit }, i) => ({
      name,
      unit,
      value: slice?.times[parts[i] ?? 0],
      colour: colours[i],
    }));
    const title = `${lanes[lane]?.name} at ${at}${slice?.name ? `: ${slice.name}` : ""}`;
    return [title, lines.filter(({ value }) => value)];
  };

  const names = lanes.map(({ name }) => name);
  const nameWidth = Math.min(largest(names.map(textWidth)), width / 4);
  return {
    legend: legend(drawing),
    grid: {
      top: legendHeight(drawing) + LANE_GAP,
      left: nameWidth + 14,
      right: HALF_OF_TICK_LABEL,
      bottom: zoomHeight(drawing) + AXIS_HEIGHT,
      outerBoundsMode: "none",
    },
    dataZoom: [
      { ...slider(drawing), xAxisIndex: 0, minValueSpan: 1000 },
      {
        ...zoom,
        type: "inside",
        xAxisIndex: 0,
        filterMode: "none",
        minValueSpan: 1000,
        zoomOnMouseWheel: "ctrl",
        disabled: !theme.hasControls,
      },
    ],
    xAxis: {
      type: "value",
      min: 0,
      max: whole,
      splitNumber: Math.max(Math.round(width / 140), 2),
      splitLine: { show: false },
      axisLine: { show: true, lineStyle: { color: theme.rule } },
      axisTick: { show: true },
      axisLabel: {
        color: theme.softInk,
        hideOverlap: true,
        showMinLabel: from === 0,
        showMaxLabel: false,
        formatter: (ns: number) => timeLabel(ns, to),
      },
    },
    yAxis: {
      type: "category",
      data: names,
      inverse: true,
      axisLine: { show: false },
      axisTick: { show: false },
      axisLabel: { color: theme.ink, width: nameWidth + 2, overflow: "truncate" },
    },
    tooltip: tooltip(drawing, "item", ({ dataIndex }) => describe(dataIndex)),
    series: [
      ...bands,
      {
        type: "custom",
        data: targets.map(({ lane, slice }) => [
          Math.max(slice.start, from),
          Math.min(slice.end, to),
          lane,
        ]),
        encode: { x: [0, 1], y: 2 },
        renderItem: target,
        clip: true,
        progressive: 0,
      },
    ],
  };
}
