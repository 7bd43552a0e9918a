import type { DataZoomComponentOption } from "echarts";
import type { Drawing } from "./drawing";
import type { ChartSpec } from "./spec";

const ZOOM_HEIGHT = 30;

export function isOverTime({ kind, x }: ChartSpec): boolean {
  return (kind === "lines" || kind === "areas") && x.unit.endsWith("time");
}

export function zoomHeight({ spec, theme }: Drawing): number {
  return (isOverTime(spec) || spec.kind === "activity") && theme.hasControls ? ZOOM_HEIGHT : 0;
}

export function slider({ theme, zoom }: Drawing): DataZoomComponentOption {
  return {
    ...zoom,
    type: "slider",
    show: theme.hasControls,
    filterMode: "none",
    left: 56,
    right: 16,
    bottom: 6,
    height: 14,
    brushSelect: false,
    showDataShadow: false,
    showDetail: false,
    borderColor: "transparent",
    backgroundColor: "transparent",
    fillerColor: theme.faintRule,
    handleSize: "120%",
    handleStyle: { color: theme.paper, borderColor: theme.softInk },
  };
}
