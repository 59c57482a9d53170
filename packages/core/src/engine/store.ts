import type { Observation } from "../dialects/observation.ts";
import type { RuleSet } from "../rules/rule-set.ts";
import { Conversation } from "./conversation.ts";
import { historyBytes, RUN_BYTES, spanBytes, TRACE_BYTES } from "./footprint.ts";
import type { Ledger } from "./ledger.ts";
import { Run } from "./run.ts";
import { Trace } from "./trace.ts";

const TOMBSTONES_PER_GENERATION = 100_000;

/** The ids of what was forgotten, so that a late span is not judged as if nothing came before it. */
class Tombstones {
  #current = new Set<string>();
  #previous = new Set<string>();

  add(id: string): void {
    if (this.#current.size >= TOMBSTONES_PER_GENERATION)
      [this.#previous, this.#current] = [this.#current, new Set()];
    this.#current.add(id);
  }

  has(id: string): boolean {
    return this.#current.has(id) || this.#previous.has(id);
  }
}

/** Everything the engine remembers, and which run and conversation each span belongs to. */
export class Store {
  readonly traces = new Map<string, Trace>();
  readonly conversations = new Set<Conversation>();
  retainedBytes = 0;
  readonly #rules: RuleSet;
  readonly #ledger: Ledger;
  readonly #named = new Map<string, Conversation>();
  readonly #forgottenTraces = new Tombstones();
  readonly #forgottenConversations = new Tombstones();

  constructor(rules: RuleSet, ledger: Ledger) {
    this.#rules = rules;
    this.#ledger = ledger;
  }

  traceOf(traceId: string): Trace {
    let trace = this.traces.get(traceId);
    if (!trace) {
      this.traces.set(traceId, (trace = new Trace(traceId)));
      this.#charge(trace, TRACE_BYTES);
    }
    return trace;
  }

  /** Returns false for a span that is already in. */
  add(trace: Trace, seen: Observation): boolean {
    const node = trace.add(seen);
    if (!node) return false;
    if (seen.kind !== "other") (trace.run ?? this.#startRun(trace)).insert(node);
    this.#charge(trace, spanBytes(node));
    return true;
  }

  /** Puts the trace's run where its spans now say it belongs. Returns the conversation it left, if any. */
  place(trace: Trace, run: Run): Conversation | undefined {
    if (run.gathersFragments) return undefined;
    const id = trace.tree.conversationId;
    const previous: Conversation | undefined = run.conversation;
    if (previous?.id !== id || !previous) this.#move(run, id, previous);
    if (trace.isFragment && id !== undefined) this.#gather(run);
    return previous === run.conversation ? undefined : previous;
  }

  /** A run keeps only its best histories, so their size is taken anew when it changes. */
  weighHistory(run: Run): void {
    const bytes = historyBytes(run);
    this.#charge(run.traces[0]!, bytes - run.historyBytes);
    run.historyBytes = bytes;
  }

  forgetTrace(trace: Trace): void {
    this.traces.delete(trace.id);
    this.retainedBytes -= trace.retainedBytes;
    if (trace.run) this.#forgottenTraces.add(trace.id);
  }

  forget(conversation: Conversation): void {
    for (const run of conversation.runs) {
      this.#ledger.forget(run);
      for (const trace of run.traces) this.forgetTrace(trace);
    }
    if (conversation.id !== undefined && conversation.runs.length > 0)
      this.#forgottenConversations.add(conversation.id);
    if (conversation.id !== undefined) this.#named.delete(conversation.id);
    this.conversations.delete(conversation);
    conversation.isForgotten = true;
  }

  #startRun(trace: Trace): Run {
    trace.run = new Run(trace, this.#rules, this.#ledger);
    if (this.#forgottenTraces.has(trace.id)) trace.run.forgotten = "run";
    this.#charge(trace, RUN_BYTES);
    return trace.run;
  }

  #move(run: Run, id: string | undefined, previous: Conversation | undefined): void {
    let target = id === undefined ? undefined : this.#named.get(id);
    if (!target) {
      // A run that was on its own keeps its conversation, and so all the work done in it.
      target = previous && previous.id === undefined ? previous : new Conversation(this.#rules, this.#ledger);
      target.id = id;
      this.conversations.add(target);
      if (id !== undefined) this.#named.set(id, target);
      if (id !== undefined && this.#forgottenConversations.has(id)) run.forgotten ??= "conversation";
    }
    if (target === previous) return;

    const steps = previous ? run.detach() : [];
    previous?.release(run);
    if (previous?.runs.length === 0) this.forget(previous);
    run.conversation = target;
    target.runs.push(run);
    for (const step of steps) run.add(step);
  }

  #gather(run: Run): void {
    const { conversation } = run;
    if (conversation.fragments) {
      conversation.fragments.absorb(run);
      conversation.release(run);
    } else {
      conversation.fragments = run;
      run.gathersFragments = true;
    }
  }

  #charge(trace: Trace, bytes: number): void {
    trace.retainedBytes += bytes;
    this.retainedBytes += bytes;
  }
}
