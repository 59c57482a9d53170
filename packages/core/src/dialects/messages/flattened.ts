import type { Attributes } from "../../span.ts";
import { isObject, type Json, type JsonObject } from "../../values/json.ts";

/**
 * Rebuilds a list that was flattened into attributes such as `PREFIX.0.role` and
 * `PREFIX.0.tool_calls.1.name`. Key segments listed in `wrappers` add no level.
 */
export function unflatten(
  attributes: Attributes,
  prefix: string,
  wrappers: readonly string[] = [],
): Json[] | undefined {
  const root: JsonObject = Object.create(null);
  for (const key of attributes.keys()) {
    if (!key.startsWith(prefix)) continue;
    const path = key
      .slice(prefix.length)
      .split(".", 12)
      .filter((segment) => !wrappers.includes(segment));
    const leaf = path.pop()!;
    let parent = root;
    for (const segment of path) {
      const child = parent[segment];
      parent = parent[segment] = isObject(child) ? child : Object.create(null);
    }
    parent[leaf] = attributes.get(key) ?? null;
  }
  const list = withLists(root);
  return Array.isArray(list) ? list : undefined;
}

function withLists(value: Json): Json {
  if (!isObject(value)) return value;
  // Integer keys come out of an object in ascending order.
  const entries = Object.entries(value).map(([key, member]) => [key, withLists(member)] as const);
  const isList = entries.length > 0 && entries.every(([key]) => /^\d+$/.test(key));
  return isList ? entries.map(([, member]) => member) : Object.fromEntries(entries);
}
