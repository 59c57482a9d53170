const BITS = 1 << 15;

/** A Bloom filter of the runs of ASCII letters and digits in some texts, whatever their case. */
export class WordFilter {
  readonly #bits = new Int32Array(BITS / 32);

  add(text: string): void {
    forEachProbe(text, (bit) => (this.#bits[bit >>> 5]! |= 1 << bit));
  }

  /** False only if no added text holds the value, given as `probesOf(value)`, as a whole word. */
  mayHold(probes: readonly number[]): boolean {
    return probes.every((bit) => (this.#bits[bit >>> 5]! & (1 << bit)) !== 0);
  }
}

export function probesOf(value: string): number[] {
  const probes: number[] = [];
  forEachProbe(value, (bit) => probes.push(bit));
  return probes;
}

const OTHER = 0;
const DIGIT = 1;
const LETTER = 2;
const CLASSES = Uint8Array.from({ length: 128 }, (_, code) => {
  const character = String.fromCodePoint(code);
  return /\d/.test(character) ? DIGIT : /\w/.test(character) ? LETTER : OTHER;
});
const LOWER_CASE_BIT = 0x20;

/** Digits at the start of a word are a word too, as an amount may have its unit joined to it. */
function forEachProbe(text: string, visit: (bit: number) => void): void {
  let hash = 0;
  let classesSeen = OTHER;
  for (let at = 0; at <= text.length; at++) {
    const code = at < text.length ? text.charCodeAt(at) : 0;
    const kind = code < 128 ? CLASSES[code]! : OTHER;
    if (kind === OTHER ? classesSeen !== OTHER : kind === LETTER && classesSeen === DIGIT) {
      visit(hash >>> 17);
      visit((hash >>> 2) & (BITS - 1));
    }
    hash = kind === OTHER ? 0 : Math.imul(hash ^ (code | LOWER_CASE_BIT), 0x9e3779b1);
    classesSeen = kind === OTHER ? OTHER : classesSeen | kind;
  }
}
