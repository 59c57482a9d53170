import { Unknown } from "../values/unknown.ts";
import type { Conversation } from "./conversation.ts";
import { type Dormancy, Dormant } from "./dormancy.ts";
import type { Evaluator } from "./evaluator.ts";
import { PlainTrace, PlainTraces } from "./plain-traces.ts";
import type { Settings } from "./settings.ts";
import type { Alarm, Sleeper, Timers } from "./timers.ts";
import type { Trace } from "./trace.ts";

const EVICTED = new Unknown("evicted", "it was forgotten to free memory before the evidence was in");

/** Evicting in bulk keeps its cost per span constant. */
const SHARE_KEPT_AFTER_EVICTION = 0.9;

/** Comes back to a conversation that stays in working form, to put it away or forget it. */
class Lease {
  readonly conversation: Conversation;
  alarm: Alarm | undefined;

  constructor(conversation: Conversation) {
    this.conversation = conversation;
  }
}

/** Decides how long everything is remembered, and in which form. */
export class Retention {
  readonly plain: PlainTraces;
  evictedCount = 0;
  readonly #evaluator: Evaluator;
  readonly #dormancy: Dormancy;
  readonly #timers: Timers;
  readonly #settings: Settings;
  /** By then every run has closed and every deadline has passed. */
  readonly #quietMs: number;

  constructor(
    evaluator: Evaluator,
    dormancy: Dormancy,
    timers: Timers,
    settings: Settings,
    longestWaitMs: number,
  ) {
    this.plain = new PlainTraces(evaluator.store.arena, timers, settings);
    this.#evaluator = evaluator;
    this.#dormancy = dormancy;
    this.#timers = timers;
    this.#settings = settings;
    this.#quietMs =
      Math.max(settings.conversationIdleMs, settings.idleMs) + longestWaitMs + 2 * settings.settleMs;
  }

  get retainedBytes(): number {
    return this.#evaluator.store.retainedBytes + this.#dormancy.retainedBytes + this.plain.retainedBytes;
  }

  /** Looks at the traces that just got spans. */
  tidy(traces: readonly Trace[]): void {
    for (const trace of traces) {
      const conversation = trace.run?.conversation;
      if (conversation && !conversation.isRemoved) {
        // Rebuilding costs as much as judging did, so a conversation that has resumed once stays.
        const looksOver = !conversation.hasResumed && conversation.runs.every((run) => run.looksComplete);
        if (!looksOver || !this.#putAway(conversation)) this.#lease(conversation);
      }
    }
    if (this.retainedBytes > this.#settings.maxRetainedBytes) this.#evict();
  }

  revive(dormant: Dormant | undefined): void {
    if (!dormant) return;
    const conversation = this.#dormancy.revive(dormant);
    conversation.hasResumed = true;
    this.#lease(conversation);
  }

  /** Returns false for a sleeper that is not one of its own. */
  wake(sleeper: Sleeper): boolean {
    if (sleeper instanceof Dormant) {
      this.#dormancy.play(sleeper);
      this.#sleepOn(sleeper);
    } else if (sleeper instanceof Lease) this.#endLease(sleeper.conversation);
    else if (sleeper instanceof PlainTrace) this.plain.wake(sleeper);
    else return false;
    return true;
  }

  /** Says all that can still be said of it, then lets it go. */
  forget(one: Conversation | Dormant, interruption?: Unknown): void {
    const { store } = this.#evaluator;
    if (one instanceof Dormant && one.nextEventAtMs === undefined) {
      this.#dormancy.remove(one);
      store.bury(one.id, one.traces);
      return;
    }
    const conversation = one instanceof Dormant ? this.#dormancy.revive(one) : one;
    this.#evaluator.end(conversation, interruption);
    for (const sleeper of conversation.sleepers) this.#timers.cancel(sleeper);
    if (conversation.lease) this.#timers.cancel(conversation.lease);
    store.remove(conversation);
    store.bury(
      conversation.id,
      conversation.runs.flatMap((run) => run.traces),
    );
  }

  #putAway(conversation: Conversation): boolean {
    const dormant = this.#dormancy.putAway(conversation);
    if (!dormant) return false;
    if (conversation.lease) this.#timers.cancel(conversation.lease);
    this.#sleepOn(dormant);
    return true;
  }

  #sleepOn(dormant: Dormant): void {
    const { nextEventAtMs } = dormant;
    if (nextEventAtMs !== undefined) this.#timers.set(dormant, nextEventAtMs);
    else if (this.#expiresAtMs(dormant) > this.#timers.nowMs)
      this.#timers.set(dormant, this.#expiresAtMs(dormant));
    else this.forget(dormant);
  }

  #lease(conversation: Conversation): void {
    conversation.lease ??= new Lease(conversation);
    this.#timers.set(conversation.lease, conversation.lastSpanAtMs + this.#quietMs);
  }

  #endLease(conversation: Conversation): void {
    const { nowMs } = this.#timers;
    if (conversation.isRemoved) return;
    if (conversation.lastSpanAtMs + this.#quietMs > nowMs) this.#lease(conversation);
    else if (this.#expiresAtMs(conversation) <= nowMs) this.forget(conversation);
    else if (!this.#putAway(conversation))
      this.#timers.set(conversation.lease!, this.#expiresAtMs(conversation));
  }

  #expiresAtMs({ id, lastSpanAtMs }: Conversation | Dormant): number {
    return (
      lastSpanAtMs + Math.max(this.#quietMs, id === undefined ? 0 : this.#settings.conversationRetentionMs)
    );
  }

  /** Forgets traces without agents first, then conversations, the longest silent first and open ones last. */
  #evict(): void {
    const targetBytes = this.#settings.maxRetainedBytes * SHARE_KEPT_AFTER_EVICTION;
    for (const trace of this.plain.all.values()) {
      if (this.retainedBytes <= targetBytes) return;
      this.plain.take(trace).free();
    }
    for (const one of this.#inOrderOfEviction()) {
      if (this.retainedBytes <= targetBytes) return;
      this.forget(one, EVICTED);
      this.evictedCount++;
    }
  }

  *#inOrderOfEviction(): Generator<Conversation | Dormant> {
    const newestFirst = this.#evaluator.store.conversations.toSorted(
      (a, b) => b.lastSpanAtMs - a.lastSpanAtMs,
    );
    const isOver = ({ runs }: Conversation): boolean => runs.every((run) => run.isClosed || run.hasEnded);
    const open = newestFirst.filter((conversation) => !isOver(conversation));
    const over = newestFirst.filter(isOver);
    for (const dormant of this.#dormancy.all) {
      while ((over.at(-1)?.lastSpanAtMs ?? Infinity) < dormant.lastSpanAtMs) yield over.pop()!;
      yield dormant;
    }
    yield* over.toReversed();
    yield* open.toReversed();
  }
}
