const MAX_LAYOUTS = 20_000;
const MAX_KEY_LENGTH = 128;

let empty: Layout | undefined;
let count = 0;

/** One sequence of attribute keys. A producer writes few of them, so what follows from one is worked out once. */
export class Layout {
  // Dialects mostly ask for keys that a span lacks. A bit for each length and initial answers that.
  readonly #lengths: number;
  readonly #initials: number;
  #longer: Map<string, Layout> | undefined;
  #lastKey: string | undefined;
  #last: Layout | undefined;

  private constructor(lengths: number, initials: number) {
    this.#lengths = lengths;
    this.#initials = initials;
  }

  static of(keys: readonly string[], from: number, to: number): Layout {
    if (!empty || count > MAX_LAYOUTS) [empty, count] = [new Layout(0, 0), 0];
    let layout = empty;
    for (let index = from; index < to; index++) {
      const key = keys[index]!;
      layout = layout.#lastKey === key ? layout.#last! : layout.#with(key);
    }
    return layout;
  }

  mayHave(key: string): boolean {
    return ((this.#lengths >>> key.length) & (this.#initials >>> key.charCodeAt(0)) & 1) === 1;
  }

  #with(key: string): Layout {
    let longer = this.#longer?.get(key);
    if (!longer) {
      longer = new Layout(this.#lengths | (1 << key.length), this.#initials | (1 << key.charCodeAt(0)));
      if (key.length > MAX_KEY_LENGTH) return longer;
      (this.#longer ??= new Map()).set(key, longer);
      count++;
    }
    this.#lastKey = key;
    return (this.#last = longer);
  }
}
