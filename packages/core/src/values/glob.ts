import { RE2JS } from "re2js";

/** Matches any of the patterns, where `*` is any text and `?` any one character. Names are not paths. */
export function globMatcher(patterns: readonly string[]): (name: string) => boolean {
  if (!patterns.some((pattern) => /[*?]/.test(pattern))) return (name) => patterns.includes(name);
  const alternatives = patterns.map((pattern) =>
    RE2JS.quote(pattern).replaceAll("\\*", ".*").replaceAll("\\?", "."),
  );
  const expression = RE2JS.compile(alternatives.join("|"), RE2JS.DOTALL);
  return (name) => expression.testExact(name);
}
