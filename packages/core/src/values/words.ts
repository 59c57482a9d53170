import type { Leaf } from "./json.ts";

// Scripts that write no spaces, or attach particles to a word, cannot show where one ends.
const UNSPACED = String.raw`\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Hangul}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}`;
const LETTER = String.raw`(?:(?![${UNSPACED}])[\p{L}\p{N}_])`;

/** Letters and digits joined as in an id, an address or a decimal number are one word. */
const WORD = new RegExp(`(?:[\\w.-]{1,64}\\+(?=[\\w.-]{1,64}@))?${LETTER}+(?:[-.@]${LETTER}+)*`, "gu");
const ENDS_IN_WORD = new RegExp(`${LETTER}[-.@]?$`, "u");
const STARTS_IN_WORD = new RegExp(`^[-.@]?${LETTER}`, "u");
const STARTS_WITH_LETTER = new RegExp(`^${LETTER}`, "u");
const ENDS_WITH_LETTER = new RegExp(`${LETTER}$`, "u");

const AMOUNT = /^-?[\d,]+(?:\.\d+)?$/;
const UNIT = new RegExp(
  `^(?:usd|eur|gbp|cad|aud|chf|jpy|inr|cny|kg|lbs?|km|ms|[kmg]b)(?![-.@]?${LETTER})`,
  "iu",
);

/**
 * Whether `text` holds `value` with no more of the same word on either side: "A-1" is not in "A-12".
 * In JSON a comma parts two numbers; in prose it may group the digits of one.
 */
export function hasWholeWord(text: string, value: string, isProse: boolean): boolean {
  for (let at = text.indexOf(value); at >= 0; at = text.indexOf(value, at + 1)) {
    const end = at + value.length;
    const before = text.slice(Math.max(0, at - 3), at);
    const after = text.slice(end, end + 6);
    if (ENDS_IN_WORD.test(before) && STARTS_WITH_LETTER.test(value)) continue;
    const runsOn = STARTS_IN_WORD.test(after) && ENDS_WITH_LETTER.test(value);
    if (runsOn && !(AMOUNT.test(value) && UNIT.test(after))) continue;
    if (!isProse || !isDigitGroup(before, value, after)) return true;
  }
  return false;
}

function isDigitGroup(before: string, value: string, after: string): boolean {
  const followsGroup = /\d,$/.test(before) && /^\d{3}(?!\d)/.test(value);
  return followsGroup || (/^-?\d{1,3}(?:,\d{3})*$/.test(value) && /^,\d{3}(?!\d)/.test(after));
}

export function wordsOf(text: string): string[] {
  return text.match(WORD) ?? [];
}

/** The ways a value is written: 1500 is also 1500.0, 1,500 and 1,500.00. */
export function spellingsOf(value: Leaf): string[] {
  // APIs often write money as "40.00".
  if (typeof value === "string" && /^-?\d{1,12}\.\d\d$/.test(value))
    return [value, ...spellingsOf(Number(value))];
  if (typeof value !== "number") return [String(value)];
  const exact = [String(value), value.toFixed(1), value.toFixed(2)].filter((text) => Number(text) === value);
  const grouped = exact.map((text) =>
    text.replace(/\d+/, (whole) => whole.replaceAll(/\B(?=(?:\d{3})+$)/g, ",")),
  );
  return [...new Set([...exact, ...grouped])];
}
