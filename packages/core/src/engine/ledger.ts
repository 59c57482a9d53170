import { hash } from "node:crypto";
import { isViolation, type Outcome, type Rule, type Violation } from "../rules/rule.ts";
import { describeStep } from "../rules/selector.ts";
import { Step } from "../trajectory/step.ts";
import { Unknown } from "../values/unknown.ts";
import { type Finding, type FindingChange, identityOf } from "./report.ts";
import type { Run } from "./run.ts";
import type { Watch } from "./scope.ts";
import type { Settings } from "./settings.ts";
import { Timers } from "./timers.ts";

/** What a rule makes of a step or a scope now, and what the outside was last told of it. */
export class Entry {
  readonly subject: Step | Watch;
  readonly rule: Rule;
  run: Run;
  step: Step | undefined;
  outcome: Outcome;
  waitMs: number | undefined;
  /** The verdict as of the last flush, and since when it has stood. */
  verdict: Finding["verdict"] | undefined;
  sinceMs = 0;
  doubtUntilMs = 0;
  /** Kept from the first sending on, so that merging spans never renames a finding. */
  id: string | undefined;
  sent: Finding | undefined;
  sentWithoutToolSpan = false;
  wakesAtMs = Infinity;

  constructor(subject: Step | Watch, rule: Rule, run: Run) {
    this.subject = subject;
    this.rule = rule;
    this.run = run;
  }

  get isHeld(): boolean {
    return this.outcome !== undefined && this.sent?.verdict !== this.verdict;
  }
}

export interface LedgerHost {
  runOf(step: Step): Run;
  onFinding(change: FindingChange, finding: Finding): void;
  /** The run's findings changed. */
  review(run: Run): void;
}

/** Decides when each finding is safe to send, and takes back those that late spans overturn. */
export class Ledger {
  readonly timers = new Timers<Entry>();
  readonly #host: LedgerHost;
  readonly #settings: Settings;
  readonly #entries = new Map<Step | Watch, Entry[]>();
  readonly #changed = new Set<Entry>();

  constructor(host: LedgerHost, settings: Settings) {
    this.#host = host;
    this.#settings = settings;
  }

  record(
    subject: Step | Watch,
    rule: Rule,
    outcome: Outcome,
    step: Step | undefined,
    waitMs: number | undefined,
  ): void {
    const siblings = this.#entries.get(subject);
    let entry = siblings?.find((candidate) => candidate.rule === rule);
    if (outcome !== undefined) {
      const run = subject instanceof Step ? this.#host.runOf(subject) : this.#runOfWatch(subject, step);
      if (!entry) this.#entries.set(subject, [...(siblings ?? []), (entry = new Entry(subject, rule, run))]);
      this.#file(entry, run);
      entry.step = step;
      entry.waitMs = waitMs;
    }
    if (!entry) return;
    entry.outcome = outcome;
    this.#changed.add(entry);
  }

  /** Clears the subject's findings, unless a rule makes them again before the next flush. */
  withdraw(subject: Step | Watch): void {
    for (const entry of this.#entries.get(subject) ?? []) {
      entry.outcome = undefined;
      this.#changed.add(entry);
    }
  }

  /** Something that the entries were waiting for has happened. */
  reconsider(entries: Iterable<Entry> = []): void {
    for (const entry of entries) this.#changed.add(entry);
  }

  /** Turns into `unknown` the held violations that spans still to come could have overturned. */
  interrupt(run: Run, interruption: Unknown): void {
    for (const entry of run.entries ?? []) {
      const isOpen = entry.waitMs !== undefined || (run.interruption && entry.rule.check.basis !== "step");
      if (isOpen && isViolation(entry.outcome) && entry.sent?.verdict !== "fail")
        entry.outcome = interruption;
    }
  }

  /** Drops the run's findings without a word: they stand as sent. */
  forget(run: Run): void {
    for (const entry of run.entries ?? []) {
      this.#entries.delete(entry.subject);
      entry.outcome = undefined;
      entry.sent = undefined;
    }
  }

  /** Sends what is due. With `isFinal`, nothing waits. */
  flush(nowMs: number, { isFinal = false } = {}): void {
    if (this.#changed.size === 0) return;
    for (const entry of this.#changed) {
      this.#release(entry, nowMs, isFinal);
      if (entry.run.isClosed) this.#host.review(entry.run);
    }
    this.#changed.clear();
  }

  /** The run's findings as they stand now, sent or not. */
  findingsOf(run: Run): Finding[] {
    return [...(run.entries ?? [])].flatMap((entry) => {
      if (!entry.outcome) return [];
      return entry.sent && !isOutdated(entry, entry.sent)
        ? entry.sent
        : this.#toFinding(entry, entry.outcome);
    });
  }

  #runOfWatch(watch: Watch, step: Step | undefined): Run {
    return step ? this.#host.runOf(step) : watch.scope.owner.lastRun;
  }

  #file(entry: Entry, run: Run): void {
    if (entry.run !== run) {
      entry.run.entries?.delete(entry);
      if (entry.run.isClosed) this.#host.review(entry.run);
      entry.run = run;
    }
    (run.entries ??= new Set()).add(entry);
  }

  #release(entry: Entry, nowMs: number, isFinal: boolean): void {
    const { outcome } = entry;
    const verdict = outcome && (outcome instanceof Unknown ? "unknown" : "fail");
    if (verdict !== entry.verdict) {
      entry.verdict = verdict;
      entry.sinceMs = nowMs;
      entry.doubtUntilMs = entry.run.conversation.doubtUntilMs;
    }
    // A `fail` replaces an `unknown`, but a page has to be resolved before anything else is said.
    if (entry.sent && entry.sent.verdict !== verdict && verdict !== "fail") {
      this.#host.onFinding("retracted", entry.sent);
      entry.sent = undefined;
    }
    if (!outcome) {
      this.#drop(entry);
      return;
    }

    const isRevision = entry.sent !== undefined && entry.sent.verdict === verdict;
    if (isRevision && !(entry.run.isClosed && isOutdated(entry, entry.sent!))) return;
    const dueAtMs = isRevision || isFinal ? nowMs : this.#dueAtMs(entry);
    if (dueAtMs > nowMs) {
      this.timers.wake(entry, dueAtMs);
      return;
    }
    entry.sent = this.#toFinding(entry, outcome);
    entry.id = entry.sent.id;
    entry.sentWithoutToolSpan = entry.step?.lacksToolSpan ?? false;
    this.#host.onFinding(isRevision ? "revised" : "raised", entry.sent);
  }

  /** Infinity means that it waits for its run to get a conversation id, a root, or to close. */
  #dueAtMs({ rule, run, step, subject, outcome, sinceMs, waitMs, doubtUntilMs }: Entry): number {
    const settledAtMs = sinceMs + this.#settings.settleMs;
    if (waitMs !== undefined) return settledAtMs + waitMs;
    if (sinceMs <= (run.closedAtMs ?? -Infinity)) return sinceMs;

    const { basis } = rule.check;
    const isUnknown = outcome instanceof Unknown;
    const looksBack = basis === "past" || basis === "run";
    if (!run.isClosed) {
      if (basis === "run" || (isUnknown && outcome.mayArriveLater)) return Infinity;
      // A finding about a whole conversation is named after it, so it too needs the id.
      const needsConversation = rule.scope === "conversation" && (looksBack || !(subject instanceof Step));
      if (needsConversation && !run.knowsConversation) return Infinity;
    }
    if (isUnknown || looksBack || step?.lacksToolSpan) return settledAtMs;
    return basis === "count" ? doubtUntilMs : sinceMs;
  }

  #drop(entry: Entry): void {
    entry.run.entries?.delete(entry);
    const others = this.#entries.get(entry.subject)?.filter((other) => other !== entry) ?? [];
    if (others.length > 0) this.#entries.set(entry.subject, others);
    else this.#entries.delete(entry.subject);
  }

  #toFinding(entry: Entry, outcome: Violation | Unknown): Finding {
    const { rule, run, step } = entry;
    const { traceId, spanId } = step?.source ?? (run.trajectory.outermostAgent ?? run.first).seen;
    const isUnknown = outcome instanceof Unknown;
    return {
      id: entry.id ?? idOf(entry),
      rule,
      verdict: isUnknown ? "unknown" : "fail",
      message: isUnknown
        ? `Cannot judge ${step ? describeStep(step) : "the run"}: ${outcome.message}.`
        : outcome.message,
      reason: isUnknown ? outcome.reason : undefined,
      run: identityOf(run, this.#settings.slices.length),
      traceId,
      // A span event's id is its span's with a suffix.
      spanId: spanId.split("/", 1)[0]!,
      step,
      evidence: isUnknown ? undefined : outcome.evidence,
    };
  }
}

function idOf({ rule, subject }: Entry): string {
  const about =
    subject instanceof Step
      ? `${subject.source.traceId} ${subject.source.spanId}${subject.part}`
      : subject.scope.owner.key;
  return hash("sha256", `${rule.id}\n${about}`).slice(0, 32);
}

function isOutdated({ step, outcome, sentWithoutToolSpan }: Entry, sent: Finding): boolean {
  const reason = outcome instanceof Unknown ? outcome.reason : undefined;
  return (
    sent.step !== step || sent.reason !== reason || (sentWithoutToolSpan && step?.lacksToolSpan === false)
  );
}
