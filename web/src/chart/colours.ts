// Hues from the colour-blind-safe schemes of Okabe and Ito, and of Paul Tol.
const BLUE = "#3577c4";
const ORANGE = "#e69f00";
const GREEN = "#1a9e7a";
const PINK = "#cc79a7";
const SKY = "#6cbcea";
const VERMILION = "#d55e00";
const INDIGO = "#7a66c2";
const OLIVE = "#999933";
const WINE = "#a03a68";
const SAND = "#ddcc77";
const TEAL = "#7fcdbb";
const BROWN = "#8c6d4f";
const GREY = "#939cab";
/** Meant to recede, so each theme has its own. */
export const PALE = "#bcc4d0";

export const MAIN_COLOUR = BLUE;
const PALETTE = [BLUE, ORANGE, GREEN, PINK, SKY, VERMILION, INDIGO, OLIVE, WINE, SAND, TEAL, BROWN];

/** The first that matches a series' name gives its colour. */
const BY_MEANING: [RegExp, string][] = [
  // A profile's work is cool, and the causes of its idle time are warm or pale.
  [/^Compute$/, BLUE],
  [/^Communication$/, GREEN],
  [/^Copies and memsets$/, SKY],
  [/^Idle: loading/, VERMILION],
  [/^Idle: synchronising/, WINE],
  [/^Idle: copying/, PINK],
  [/^Idle: launching/, ORANGE],
  [/^Idle: waiting/, SAND],
  [/^Idle: unknown/, PALE],
  [/^Outside the/, GREY],
  // A job's idle phases are warm too, and its work has the colour of the ledger's active time.
  [/^Stalled$/, WINE],
  [/^Idle start$/, SAND],
  [/^Pause[sd]$/, ORANGE],
  [/^Idle tail$/, PINK],
  [/^Never worked$/, VERMILION],
  [/^(completed|mature|active|working)\b/i, GREEN],
  [/^(failed|development)\b/i, VERMILION],
  [/^(cancell?ed|exploratory)\b/i, SKY],
  [/^(time.?out|timed out|idle|wanted|waiting|pending)\b/i, ORANGE],
  [/^(out.of.memory|interrupted|held)\b/i, PINK],
  [/^node.fail/i, WINE],
  [/^(preempted|interactive|ide)\b/i, INDIGO],
  [/^requeued/i, OLIVE],
  [/^(running|allocated)\b/i, BLUE],
  [/^(unallocated|unknown)\b/i, PALE],
  [/^(unobserved|\(no|\(?others?)\b/i, GREY],
];

/** Gives a name the same colour in every chart, unless that would repeat a colour within one. */
export class Colours {
  readonly #given = new Map<string, string>();

  of(names: string[]): string[] {
    const taken = new Set<string>();
    const claim = (colour: string | undefined): string | undefined => {
      if (colour === undefined || taken.has(colour)) return undefined;
      taken.add(colour);
      return colour;
    };
    const meant = names.map((name) => claim(BY_MEANING.find(([word]) => word.test(name))?.[1]));
    if (names.length === 1) return [meant[0] ?? MAIN_COLOUR];
    const kept = names.map((name, i) => meant[i] ?? claim(this.#given.get(name)));
    return names.map((name, i) => {
      const colour =
        kept[i] ?? claim(PALETTE.find((c) => !taken.has(c))) ?? PALETTE[i % PALETTE.length] ?? GREY;
      if (!this.#given.has(name)) this.#given.set(name, colour);
      return colour;
    });
  }
}
