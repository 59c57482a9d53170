import type { Leaf } from "./json.ts";

// Scripts that write no spaces, or attach particles to a word, cannot show where one ends.
const UNSPACED = String.raw`\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Hangul}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}`;
const LETTER = String.raw`(?:(?![${UNSPACED}])[\p{L}\p{N}_])`;

/** Letters and digits joined as in an id, an address or a decimal number are one word. */
const WORD = new RegExp(`${LETTER}+(?:[-.@]${LETTER}+)*`, "gu");
const ENDS_IN_WORD = new RegExp(`${LETTER}[-.@]?$`, "u");
const STARTS_IN_WORD = new RegExp(`^[-.@]?${LETTER}`, "u");
const STARTS_WITH_LETTER = new RegExp(`^${LETTER}`, "u");
const ENDS_WITH_LETTER = new RegExp(`${LETTER}$`, "u");

/** Whether `text` holds `value` with no more of the same word on either side: "A-1" is not in "A-12". */
export function hasWholeWord(text: string, value: string): boolean {
  for (let at = text.indexOf(value); at >= 0; at = text.indexOf(value, at + 1)) {
    const end = at + value.length;
    const runsLeft = ENDS_IN_WORD.test(text.slice(Math.max(0, at - 3), at)) && STARTS_WITH_LETTER.test(value);
    const runsRight = STARTS_IN_WORD.test(text.slice(end, end + 3)) && ENDS_WITH_LETTER.test(value);
    if (!runsLeft && !runsRight) return true;
  }
  return false;
}

export function wordsOf(text: string): string[] {
  return text.match(WORD) ?? [];
}

/** The ways a value is written: 1500 is also 1500.0, 1,500 and 1,500.00. */
export function spellingsOf(value: Leaf): string[] {
  if (typeof value !== "number") return [String(value)];
  const exact = [String(value), value.toFixed(1), value.toFixed(2)].filter((text) => Number(text) === value);
  const grouped = exact.map((text) =>
    text.replace(/\d+/, (whole) => whole.replaceAll(/\B(?=(?:\d{3})+$)/g, ",")),
  );
  return [...new Set([...exact, ...grouped])];
}
