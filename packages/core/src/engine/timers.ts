import FlatQueue from "flatqueue";

export interface Sleeper {
  /** Owned by Timers: the earliest time it is queued for. */
  wakesAtMs: number;
}

/** Wakes each sleeper no later than asked. A deadline that moves later costs nothing until it is reached. */
export class Timers<T extends Sleeper> {
  #queue = new FlatQueue<T>();

  wake(sleeper: T, atMs: number): void {
    if (atMs >= sleeper.wakesAtMs) return;
    sleeper.wakesAtMs = atMs;
    this.#queue.push(sleeper, atMs);
  }

  get nextAtMs(): number {
    return this.#queue.peekValue() ?? Infinity;
  }

  /** The next sleeper due by `nowMs`, with the time it was due. */
  takeDue(nowMs: number): [sleeper: T, atMs: number] | undefined {
    while (this.#queue.length > 0 && this.nextAtMs <= nowMs) {
      const atMs = this.nextAtMs;
      const sleeper = this.#queue.pop()!;
      if (sleeper.wakesAtMs !== atMs) continue;
      sleeper.wakesAtMs = Infinity;
      return [sleeper, atMs];
    }
    // A queue keeps what was popped alive in its spare slots.
    this.#queue.shrink();
    return undefined;
  }

  /** Lets go of sleepers that no longer exist, whose memory the queue would hold until they are due. */
  keepOnly(keep: (sleeper: T) => boolean): void {
    const { ids, values, length } = this.#queue;
    this.#queue = new FlatQueue<T>();
    for (let index = 0; index < length; index++) {
      const sleeper = ids[index]!;
      if (sleeper.wakesAtMs === values[index] && keep(sleeper)) this.#queue.push(sleeper, sleeper.wakesAtMs);
    }
  }
}
