import type * as z from "zod";
import type { Kit } from "../kit.ts";
import type { Check, ScopeKind } from "../rule.ts";

/** One way to write a rule. To add one, write a file like its neighbours and list it in index.ts. */
export interface Form<Shape extends z.ZodRawShape = z.ZodRawShape> {
  /** The key that marks a rule as being of this form. */
  readonly key: string;
  readonly defaultScope: ScopeKind;
  /** The keys it takes beside those of every rule. */
  shape(kit: Kit): Shape;
  compile(fields: z.output<z.ZodObject<Shape>>, kit: Kit): Check;
}

export function defineForm<Shape extends z.ZodRawShape>(form: Form<Shape>): Form<Shape> {
  return form;
}
