const IDS_PER_GENERATION = 100_000;

/** The ids of what was forgotten, so that a late span is not judged as if nothing came before it. */
export class Tombstones {
  #current = new Set<string>();
  #previous = new Set<string>();

  add(id: string): void {
    if (this.#current.size >= IDS_PER_GENERATION)
      [this.#previous, this.#current] = [this.#current, new Set()];
    this.#current.add(id);
  }

  has(id: string): boolean {
    return this.#current.has(id) || this.#previous.has(id);
  }
}
