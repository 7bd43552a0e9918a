import { button, element } from "./dom";

const FIRST_ROWS = 10;
/** Hiding only a row or two would save no room. */
const MOST_ROWS_UNFOLDED = 13;

type SortKey = number | string | null;

const collator = new Intl.Collator("en", { numeric: true });

function sortKey(cell: HTMLTableCellElement | undefined): SortKey {
  if (!cell || cell.classList.contains("unknown")) return null;
  return cell.dataset.value === undefined ? cell.textContent : Number(cell.dataset.value);
}

/** Unknown cells come last in either direction. */
function compare(a: SortKey, b: SortKey, direction: 1 | -1): number {
  if (a === null || b === null) return Number(a === null) - Number(b === null);
  if (typeof a === "number" && typeof b === "number") return direction * (a - b);
  return direction * collator.compare(String(a), String(b));
}

function makeSortable(headings: HTMLTableCellElement[], body: HTMLTableSectionElement): void {
  const rows = [...body.rows];
  const sortBy = (heading: HTMLTableCellElement): void => {
    const descends = heading.hasAttribute("aria-sort")
      ? heading.getAttribute("aria-sort") === "ascending"
      : heading.classList.contains("number");
    for (const other of headings) other.removeAttribute("aria-sort");
    heading.setAttribute("aria-sort", descends ? "descending" : "ascending");
    const keyed = rows.map((row) => ({ row, key: sortKey(row.cells[heading.cellIndex]) }));
    keyed.sort((a, b) => compare(a.key, b.key, descends ? -1 : 1));
    body.append(...keyed.map(({ row }) => row));
  };
  for (const heading of headings) {
    heading.replaceChildren(button("sort", heading.textContent, () => sortBy(heading)));
  }
}

function fold(table: HTMLTableElement, rows: number): void {
  const count = element("span", "");
  const show = (isFolded: boolean): void => {
    table.classList.toggle("folded", isFolded);
    count.textContent = `${isFolded ? `First ${FIRST_ROWS} of ` : ""}${rows} rows`;
    control.textContent = isFolded ? "Show all" : "Show fewer";
  };
  const control = button("tool", "", () => {
    show(!table.classList.contains("folded"));
    if (table.classList.contains("folded")) control.scrollIntoView({ block: "nearest" });
  });
  show(true);
  table.parentElement?.after(element("p", "more", count, control));
}

/** Paper does not scroll, so a table that is too wide is printed smaller. */
export function fitToPaper(table: HTMLTableElement): void {
  const room = table.parentElement?.clientWidth ?? 0;
  const fit = table.offsetWidth > room ? room / table.offsetWidth : 1;
  table.style.setProperty("--fit", `${fit}`);
}

export function enliven(table: HTMLTableElement): void {
  const body = table.tBodies[0];
  if (!body) return;
  // A cell cannot be cut to a few lines, but what is in it can.
  for (const cell of body.querySelectorAll("td.long:first-child")) {
    cell.replaceChildren(element("span", "name", ...cell.childNodes));
  }
  const lengths = [...body.rows].map(({ cells }) => cells[0]?.textContent.length ?? 0);
  table.style.setProperty("--name-width", `${Math.max(0, ...lengths) + 1}ch`);
  if (body.rows.length > 1) makeSortable([...table.querySelectorAll("th")], body);
  if (body.rows.length > MOST_ROWS_UNFOLDED) fold(table, body.rows.length);
}
