import { element } from "./dom";

const DATE = /\d{4}-\d\d(?:-\d\d)?/;
const QUANTITY = /\d (?:[nµm]?s|min|h|d|[KMGT]iB|[mkMG]?J|k?W|kWh)\b/;
/** With its value, if that is short enough for a phone's line. */
const FLAG = /(?:#SBATCH )?--[a-z][a-z-]{1,24}(?:=\S{1,14}(?!\S))?/;

/** What browsers would break at a hyphen or a space. */
const UNBREAKABLE = new RegExp(`(${DATE.source}|${QUANTITY.source}|${FLAG.source}|GPU-hours)`);

export function keepWordsWhole(paragraph: HTMLElement): void {
  for (const node of [...paragraph.childNodes]) {
    if (!(node instanceof Text)) continue;
    // Splitting on a group leaves its matches at the odd places.
    const parts = node.data.split(UNBREAKABLE);
    if (parts.length === 1) continue;
    node.replaceWith(...parts.map((part, i) => (i % 2 ? element("span", "whole", part) : part)));
  }
}

/** A path that is too long for its line would otherwise break in the middle of a word. */
export function breakAtSlashes(heading: HTMLElement): void {
  for (const node of [...heading.childNodes]) {
    if (!(node instanceof Text)) continue;
    const parts = node.data.match(/.*?\S\/|.+/gsu) ?? [];
    if (parts.length > 1) node.replaceWith(...parts.flatMap((part) => [part, element("wbr", "")]));
  }
}
