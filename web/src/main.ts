import { Colours } from "./chart/colours";
import { Figure } from "./chart/figure";
import { DARK, LIGHT, PRINTED, type Theme } from "./chart/theme";
import { addCopyButton } from "./commands";
import { all } from "./dom";
import { followReader } from "./navigation";
import { breakAtSlashes, keepWordsWhole } from "./prose";
import { enliven, fitToPaper } from "./tables";

const root = document.documentElement;
const tables = all<HTMLTableElement>("table");
const prefersDark = matchMedia("screen and (prefers-color-scheme: dark)");

function theme(): Theme {
  if (root.classList.contains("printing")) return PRINTED;
  return prefersDark.matches ? DARK : LIGHT;
}

function showCharts(): void {
  const colours = new Colours();
  const figures = all<HTMLScriptElement>(".chart > script").map(
    (data) => new Figure(data, colours, theme()),
  );
  const redraw = (): void => {
    for (const figure of figures) figure.reserve(theme());
    // Each in a task of its own, so that the page answers while they are drawn.
    for (const figure of figures) setTimeout(() => figure.draw(theme()));
  };
  redraw();
  addEventListener("resize", redraw);
  prefersDark.addEventListener("change", redraw);
  addEventListener("beforeprint", () => {
    root.classList.add("printing");
    tables.forEach(fitToPaper);
    for (const figure of figures) figure.reserve(theme());
    for (const figure of figures) figure.draw(theme());
  });
  addEventListener("afterprint", () => {
    root.classList.remove("printing");
    redraw();
  });
}

tables.forEach(enliven);
all(".command code").forEach(addCopyButton);
all("p, dd.aside, th, .sort, td.text, .command code").forEach(keepWordsWhole);
all("h1, .subtitle, .inputs h3").forEach(breakAtSlashes);
all("nav").forEach(followReader);
// Charts measure their labels, so they wait for the typeface.
document.fonts.load("1em Inter").finally(showCharts);
