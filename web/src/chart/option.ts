import type { EChartsOption } from "echarts";
import {
  BarChart,
  BoxplotChart,
  CustomChart,
  HeatmapChart,
  LineChart,
  ScatterChart,
} from "echarts/charts";
import {
  DataZoomInsideComponent,
  DataZoomSliderComponent,
  GridComponent,
  LegendComponent,
  TooltipComponent,
  VisualMapContinuousComponent,
} from "echarts/components";
import { use } from "echarts/core";
import { SVGRenderer } from "echarts/renderers";
import { activity, activityHeight } from "./activity";
import { bars } from "./bars";
import { boxes } from "./boxes";
import { PALE } from "./colours";
import { type Drawing, FONT, FONT_SIZE } from "./drawing";
import { heatMap } from "./heat_map";
import { legendHeight } from "./legend";
import { lines } from "./lines";
import { points } from "./points";
import type { Kind } from "./spec";
import { lanesOf, timeline } from "./timeline";
import { zoomHeight } from "./zoom";

use([
  BarChart,
  BoxplotChart,
  CustomChart,
  HeatmapChart,
  LineChart,
  ScatterChart,
  DataZoomInsideComponent,
  DataZoomSliderComponent,
  GridComponent,
  LegendComponent,
  TooltipComponent,
  VisualMapContinuousComponent,
  SVGRenderer,
]);

const BUILDERS: Record<Kind, (drawing: Drawing) => EChartsOption> = {
  bars,
  "stacked-bars": bars,
  ranking: bars,
  lines,
  areas: lines,
  boxes,
  "heat-map": heatMap,
  timeline,
  points,
  activity,
};

const USUAL_HEIGHT = 270;
/** Any taller and a chart would not fit on a printed page. */
const GREATEST_HEIGHT = 900;

export function optionFor(drawing: Drawing): EChartsOption {
  const colours = drawing.colours.map((colour) => (colour === PALE ? drawing.theme.pale : colour));
  return {
    animation: false,
    // Times arrive as the report's wall clock, so they must be shown unshifted.
    useUTC: true,
    textStyle: { fontFamily: FONT, fontSize: FONT_SIZE },
    ...BUILDERS[drawing.spec.kind]({ ...drawing, colours }),
  };
}

function plotHeight(drawing: Drawing): number {
  const { spec, frame, theme } = drawing;
  switch (spec.kind) {
    case "ranking":
    case "boxes":
      return 60 + frame.xs.length * (frame.xs.length > 6 ? 26 : 38) * theme.heightShare;
    case "heat-map":
      return 90 + frame.series.length * 26;
    case "timeline":
      return 100 + lanesOf(spec).length * 22;
    case "activity":
      return activityHeight(drawing);
    default:
      return USUAL_HEIGHT * theme.heightShare;
  }
}

export function heightFor(drawing: Drawing): number {
  const plot = Math.min(Math.round(plotHeight(drawing)), GREATEST_HEIGHT);
  return plot + legendHeight(drawing) + zoomHeight(drawing);
}
