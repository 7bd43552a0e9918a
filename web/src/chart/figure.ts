import { type ECharts, init } from "echarts/core";
import { button, download, element } from "../dom";
import type { Colours } from "./colours";
import type { Drawing } from "./drawing";
import { heightFor, optionFor } from "./option";
import { frameOf } from "./series";
import type { ChartSpec } from "./spec";
import { svgFile } from "./svg_file";
import type { Theme } from "./theme";
import { zoomHeight } from "./zoom";

function fileName(title: string): string {
  const words = title.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? ["chart"];
  return `${words.join("-")}.svg`;
}

/** One chart on the page. */
export class Figure {
  readonly #plot = element("div", "plot");
  #drawing: Drawing;
  #chart: ECharts | undefined;

  constructor(data: HTMLScriptElement, colours: Colours, theme: Theme) {
    const spec: ChartSpec = JSON.parse(data.text);
    const frame = frameOf(spec);
    const names = frame.series.map(({ name }) => name);
    this.#drawing = {
      spec,
      frame,
      colours: colours.of(names),
      theme,
      width: 0,
      hidden: [],
      zoom: { start: 0, end: 100 },
    };

    this.#plot.setAttribute("role", "img");
    this.#plot.setAttribute("aria-label", spec.title);
    const save = button("tool save", "SVG", () =>
      download(fileName(spec.title), svgFile(this.#drawing)),
    );
    save.title = "Save this chart as SVG";
    data.after(this.#plot, save);
  }

  /** Takes its room on the page, so that nothing moves as the charts appear one by one. */
  reserve(theme: Theme): void {
    const height = heightFor({ ...this.#drawing, theme, width: this.#plot.clientWidth });
    this.#plot.style.height = `${height}px`;
  }

  /** Does nothing unless the size or the theme has changed. */
  draw(theme: Theme): void {
    const { clientWidth: width, clientHeight: height } = this.#plot;
    const fits = width === this.#chart?.getWidth() && height === this.#chart.getHeight();
    if (width === 0 || (fits && theme === this.#drawing.theme)) return;
    this.#drawing = { ...this.#drawing, theme, width };
    this.#plot.classList.toggle("zoomable", zoomHeight(this.#drawing) > 0);
    this.#chart ??= this.#start();
    this.#chart.clear();
    this.#chart.resize({ width, height });
    this.#chart.setOption(optionFor(this.#drawing));
  }

  #start(): ECharts {
    const chart = init(this.#plot, null, { renderer: "svg" });
    // ECharts would keep the wheel from scrolling the page, even without Ctrl.
    this.#plot.addEventListener("wheel", (event) => event.ctrlKey || event.stopPropagation(), {
      capture: true,
      passive: true,
    });
    chart.on("legendselectchanged", (event) => {
      const { selected } = event as { selected: Record<string, boolean> };
      this.#drawing.hidden = Object.keys(selected).filter((name) => !selected[name]);
      // The axis follows what is left.
      chart.setOption(optionFor(this.#drawing));
    });
    chart.on("datazoom", (event) => {
      // The wheel's events come in a batch, and the slider's singly.
      const { batch } = event as { batch?: Drawing["zoom"][] };
      const { start, end } = batch?.[0] ?? (event as Drawing["zoom"]);
      this.#drawing.zoom = { start, end };
      if (this.#drawing.spec.kind !== "activity") return;
      const { series, xAxis, tooltip } = optionFor(this.#drawing);
      chart.setOption({ series, xAxis, tooltip });
    });
    return chart;
  }
}
