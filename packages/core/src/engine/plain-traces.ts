import type { ByteSink, SpanReader } from "../span.ts";
import { type Arena, Tape } from "./arena.ts";
import type { Settings } from "./settings.ts";
import type { Alarm, Timers } from "./timers.ts";

/** A finished trace without agent activity is kept for this many times `settle`, in case some follows. */
const SETTLES_TO_KEEP = 10;
const PLAIN_TRACE_BYTES = 400;

export class PlainTrace {
  readonly id: string;
  readonly tape: Tape;
  hasRoot = false;
  expiresAtMs = 0;
  alarm: Alarm | undefined;

  constructor(id: string, tape: Tape) {
    this.id = id;
    this.tape = tape;
  }
}

/**
 * Traces with no step so far. Most never get one, so only their bytes are kept, for the parent links,
 * conversation id and logged content that a later step would need.
 */
export class PlainTraces {
  retainedBytes = 0;
  /** Oldest first. */
  readonly all = new Map<string, PlainTrace>();
  readonly #arena: Arena;
  readonly #timers: Timers;
  readonly #settings: Settings;

  constructor(arena: Arena, timers: Timers, settings: Settings) {
    this.#arena = arena;
    this.#timers = timers;
    this.#settings = settings;
  }

  add(traceId: string, copy: (sink: ByteSink) => SpanReader, hasRoot: boolean): void {
    let trace = this.all.get(traceId);
    if (trace) this.retainedBytes -= sizeOf(trace);
    else this.all.set(traceId, (trace = new PlainTrace(traceId, new Tape(this.#arena))));
    trace.tape.seal(copy(trace.tape));
    this.retainedBytes += sizeOf(trace);
    trace.hasRoot ||= hasRoot;
    const { settleMs, idleMs } = this.#settings;
    trace.expiresAtMs = this.#timers.nowMs + (trace.hasRoot ? SETTLES_TO_KEEP * settleMs : idleMs);
    this.#timers.set(trace, trace.expiresAtMs);
  }

  /** The caller takes over the tape. */
  take(trace: PlainTrace): Tape {
    this.all.delete(trace.id);
    this.retainedBytes -= sizeOf(trace);
    this.#timers.cancel(trace);
    return trace.tape;
  }

  wake(trace: PlainTrace): void {
    if (trace.expiresAtMs <= this.#timers.nowMs) this.take(trace).free();
    else this.#timers.set(trace, trace.expiresAtMs);
  }
}

function sizeOf({ tape }: PlainTrace): number {
  return PLAIN_TRACE_BYTES + tape.byteLength;
}
