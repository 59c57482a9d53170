const BITS = 1 << 15;
/** An amount counts as a word although a unit is joined to it. */
const DIGITS_BEFORE_UNIT = /\b\d+(?=[a-z]{2,3}\b)/gi;

/** A Bloom filter of the runs of ASCII letters and digits in some texts, whatever their case. */
export class WordFilter {
  readonly #bits = new Int32Array(BITS / 32);

  add(text: string): void {
    const set = (bit: number): number => (this.#bits[bit >>> 5]! |= 1 << bit);
    forEachProbe(text, set);
    for (const [digits] of text.matchAll(DIGITS_BEFORE_UNIT)) forEachProbe(digits, set);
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

const IS_LETTER = Uint8Array.from({ length: 128 }, (_, code) =>
  Number(/\w/.test(String.fromCodePoint(code))),
);
const LOWER_CASE_BIT = 0x20;

function forEachProbe(text: string, visit: (bit: number) => void): void {
  let hash = 0;
  for (let at = 0; at <= text.length; at++) {
    const code = at < text.length ? text.charCodeAt(at) : 0;
    if (code < 128 && IS_LETTER[code] === 1) hash = Math.imul(hash ^ (code | LOWER_CASE_BIT), 0x9e3779b1);
    else if (hash !== 0) {
      visit(hash >>> 17);
      visit((hash >>> 2) & (BITS - 1));
      hash = 0;
    }
  }
}
