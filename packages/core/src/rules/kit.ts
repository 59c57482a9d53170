import * as z from "zod";
import { STEP_KINDS, type StepKind } from "../dialects/observation.ts";
import type { Pricing } from "../prices.ts";
import type { Step } from "../trajectory/step.ts";
import type { Truth } from "../values/unknown.ts";
import { keyedObject, namesSchema, oneOrMany } from "../yaml-file.ts";
import { Binding } from "./bindings.ts";
import { Expression, ExpressionError } from "./expression.ts";
import { Selector, type SelectorSpec } from "./selector.ts";
import { STEP_FIELDS } from "./views.ts";

const anyOrNames = z.preprocess((value) => (value === true ? "*" : value), namesSchema);
const TAKEN_NAMES = new Set([
  ...Object.keys(STEP_FIELDS),
  "trigger",
  "run",
  "cel",
  "optional",
  "constructor",
]);

export function isBindingName(name: string): boolean {
  return /^[a-z]\w*$/i.test(name) && !TAKEN_NAMES.has(name);
}

/** What the rules of one set share while they are compiled. */
export interface Shared {
  readonly pricing: Pricing;
  /** Every expression compiled so far, to learn what the set reads of a span. */
  readonly expressions: Expression[];
}

/**
 * The parts that rule forms are built from, as schemas that compile what they read. So a bad
 * expression is reported at its own line, together with every other problem of the rule.
 */
export class Kit {
  readonly pricing: Pricing;
  /** Whether the rule's `for` covers a step; undefined if the rule has none. */
  readonly appliesTo: ((step: Step) => Truth) | undefined;
  readonly #expressions: Expression[];
  readonly #bound: Record<string, string>;

  constructor(shared: Shared, appliesTo?: (step: Step) => Truth, bindingNames: readonly string[] = []) {
    this.pricing = shared.pricing;
    this.appliesTo = appliesTo;
    this.#expressions = shared.expressions;
    this.#bound = Object.fromEntries(bindingNames.map((name) => [name, "Step"]));
  }

  /** True or false of a step and the rule's bindings. */
  condition(variables: Record<string, string> = { ...STEP_FIELDS, ...this.#bound }): z.ZodType<Expression> {
    return this.#expression(variables, true);
  }

  /** A value from a step and the rule's bindings. */
  formula(): z.ZodType<Expression> {
    return this.#expression({ ...STEP_FIELDS, ...this.#bound }, false);
  }

  /** A value of one step. */
  path(): z.ZodType<Expression> {
    return this.#expression(STEP_FIELDS, false);
  }

  /** The steps that a rule judges: any attempt, unless `ok` says otherwise. */
  each(): z.ZodType<Selector> {
    return this.eachWith({}).transform(({ selector }) => selector);
  }

  /** A selector like `each`'s, with further keys beside its own. */
  eachWith<Shape extends z.ZodRawShape>(extra: Shape) {
    const shape = this.#selectorShape(STEP_FIELDS);
    return keyedObject({ ...extra, ...shape }).transform((parsed, context) => {
      // oxlint-disable-next-line typescript/no-unsafe-type-assertion -- zod cannot split a generic shape
      const fields = parsed as z.output<z.ZodObject<typeof shape>> & z.output<z.ZodObject<Shape>>;
      return { fields, selector: toSelector(fields, { appliesTo: this.appliesTo }, context) };
    });
  }

  /** Steps that are judged against: what `needs` says, unless `ok` or `pending` says otherwise. */
  related(needs: "success" | "attempt"): z.ZodType<Selector> {
    const shape = {
      ...this.#selectorShape({ ...STEP_FIELDS, trigger: "Step" }),
      same: this.#same().optional(),
    };
    return keyedObject(shape).transform((fields, context) => {
      const ok = fields.ok ?? (needs === "success" && !fields.pending ? true : undefined);
      return toSelector(fields, { ok, same: fields.same }, context);
    });
  }

  bindings(): z.ZodType<Binding[]> {
    return z
      .record(z.string(), this.related("success"))
      .default({})
      .transform((selectors, context) =>
        Object.entries(selectors).map(([name, selector]) => {
          const message = "a binding needs a plain name that no step field has";
          if (!isBindingName(name)) context.addIssue({ code: "custom", path: [name], message });
          return new Binding(name, selector);
        }),
      );
  }

  #selectorShape(variables: Record<string, string>) {
    return {
      tool: anyOrNames.optional(),
      llm: anyOrNames.optional(),
      agent: anyOrNames.optional(),
      message: oneOrMany(z.enum(["user", "assistant"])).optional(),
      event: anyOrNames.optional(),
      where: this.condition(variables).optional(),
      ok: z.boolean().optional(),
      pending: z.boolean().optional(),
    };
  }

  /** A path, a list of paths, or a map from the selected step's path to the trigger's. */
  #same(): z.ZodType<[Expression, Expression][]> {
    const toPairs = (value: unknown): unknown[] => {
      if (Array.isArray(value)) return value.flatMap(toPairs);
      return typeof value === "object" && value !== null ? Object.entries(value) : [[value, value]];
    };
    return z.preprocess(toPairs, z.array(z.tuple([this.path(), this.path()])));
  }

  #expression(variables: Record<string, string>, isCondition: boolean): z.ZodType<Expression> {
    // YAML reads `assert: true` and `at_most: 3` as values, which are expressions too.
    const source = z.preprocess(
      (value) => (typeof value === "boolean" || typeof value === "number" ? String(value) : value),
      z.string(),
    );
    return source.transform((text, context) => {
      try {
        const expression = new Expression(text, variables, { isCondition });
        this.#expressions.push(expression);
        return expression;
      } catch (error) {
        if (!(error instanceof ExpressionError)) throw error;
        context.addIssue({ code: "custom", message: `bad expression: ${error.message}` });
        return z.NEVER;
      }
    });
  }
}

type SelectorFields = Partial<Record<StepKind, readonly string[] | undefined>> &
  Pick<SelectorSpec, "where" | "ok" | "pending">;

function toSelector(fields: SelectorFields, rest: Partial<SelectorSpec>, context: z.RefinementCtx): Selector {
  const [kind, ...others] = STEP_KINDS.filter((candidate) => fields[candidate] !== undefined);
  if (kind === undefined || others.length > 0) {
    context.addIssue({ code: "custom", message: `a selector needs exactly one of ${STEP_KINDS.join(", ")}` });
    return z.NEVER;
  }
  const { where, ok, pending } = fields;
  return new Selector({ kind, names: fields[kind] ?? [], where, ok, pending, ...rest });
}
