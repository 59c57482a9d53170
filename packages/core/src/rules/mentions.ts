import { finishedBefore, ROUNDING_MS, type Step } from "../trajectory/step.ts";
import type { Content } from "../values/content.ts";
import { type Leaf, leavesOf } from "../values/json.ts";
import { partitionPoint } from "../values/sorted.ts";
import { both, NO_RESULT, type Truth, Unknown } from "../values/unknown.ts";
import { hasWholeWord, spellingsOf, termsOf } from "../values/words.ts";
import { Groups, type Lane } from "./lane.ts";

interface Source {
  readonly step: Step;
  readonly index: number;
}

/** Indexing a text costs about as much as searching it this many times. */
const SEARCHES_PER_INDEXING = 50;
/** The group of sources whose text is missing or cut short. No term is empty. */
const INCOMPLETE = "";

/**
 * Finds the earlier message or result that holds a value. Values mostly come from just before, so it
 * searches backward, and builds a word index only once searching has cost as much as that would.
 */
export class Mentions {
  readonly #lane: Lane;
  readonly #isSource: (step: Step, trigger: Step) => Truth;
  #searchedCount = 0;
  #terms: Groups<Source> | undefined;
  #indexedCount = 0;

  constructor(lane: Lane, isSource: (step: Step, trigger: Step) => Truth) {
    this.#lane = lane;
    this.#isSource = isSource;
  }

  rewind(fromMs: number): void {
    if (!this.#terms) return;
    this.#indexedCount = Math.min(this.#indexedCount, this.#lane.firstAffected(fromMs));
    this.#terms.forgetFrom(this.#indexedCount);
  }

  /** The source, an Unknown if one with missing content could be it, else undefined. */
  find(value: Leaf, trigger: Step): Step | Unknown | undefined {
    let doubt: Unknown | undefined;
    for (const spelling of spellingsOf(value)) {
      const found = this.#findSpelling(spelling, trigger);
      if (found instanceof Unknown) doubt ??= found;
      else if (found) return found;
    }
    return doubt;
  }

  #findSpelling(text: string, trigger: Step): Step | Unknown | undefined {
    const { steps } = this.#lane;
    const terms = this.#searchedCount > SEARCHES_PER_INDEXING * steps.length ? termsOf(text) : [];
    if (terms.length === 0) return this.#search(steps, (step) => step, text, trigger);

    const index = this.#updatedIndex();
    const [rarest = []] = terms.map((term) => index.get(term) ?? []).toSorted((a, b) => a.length - b.length);
    const stepOf = ({ step }: Source): Step => step;
    return (
      this.#search(rarest, stepOf, text, trigger) ??
      this.#search(index.get(INCOMPLETE) ?? [], stepOf, text, trigger, { untilDoubt: true })
    );
  }

  #search<T>(
    items: readonly T[],
    stepOf: (item: T) => Step,
    text: string,
    trigger: Step,
    { untilDoubt = false } = {},
  ): Step | Unknown | undefined {
    let doubt: Unknown | undefined;
    let at = partitionPoint(items, (item) => stepOf(item).startMs >= trigger.startMs + ROUNDING_MS);
    while (--at >= 0 && !(untilDoubt && doubt)) {
      const step = stepOf(items[at]!);
      this.#searchedCount++;
      const holds = finishedBefore(step, trigger) && mentions(step, text);
      const found = holds === false ? false : both(holds, this.#isSource(step, trigger));
      if (found === true) return step;
      if (found !== false) doubt ??= found;
    }
    return doubt;
  }

  #updatedIndex(): Groups<Source> {
    const { steps } = this.#lane;
    this.#terms ??= new Groups();
    for (; this.#indexedCount < steps.length; this.#indexedCount++) {
      const source = { step: steps[this.#indexedCount]!, index: this.#indexedCount };
      const { result } = source.step;
      if (missingFrom(source.step)) this.#terms.add(INCOMPLETE, source);
      if (result instanceof Unknown) continue;
      for (const term of new Set(termsOf(searchableText(result)))) this.#terms.add(term, source);
    }
    return this.#terms;
  }
}

function mentions(step: Step, value: string): Truth {
  if (!(step.result instanceof Unknown)) {
    const text = searchableText(step.result);
    // People type ids in any case; tools do not.
    const isTyped = step.kind === "message";
    if (isTyped ? hasWholeWord(text.toLowerCase(), value.toLowerCase()) : hasWholeWord(text, value))
      return true;
  }
  return missingFrom(step) ?? false;
}

function missingFrom({ result, ok }: Step): Unknown | undefined {
  if (result instanceof Unknown) return ok === false && result === NO_RESULT ? undefined : result;
  return result.incompleteness;
}

const unescaped = new WeakMap<Content, string>();

/** JSON text is searched as it is, unless escapes would hide a value or join it to a letter. */
function searchableText(content: Content): string {
  if (!content.text.includes("\\") || content.value instanceof Unknown) return content.text;
  let text = unescaped.get(content);
  if (text === undefined) unescaped.set(content, (text = leavesOf(content.value, { keys: true }).join("\n")));
  return text;
}
