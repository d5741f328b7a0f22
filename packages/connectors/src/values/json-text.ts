/** `JSON.stringify` that also takes a bigint and a RegExp, for digests and comparisons. */
export function jsonText(value: unknown): string {
  return JSON.stringify(value, (_, part) =>
    typeof part === 'bigint' || part instanceof RegExp ? String(part) : part,
  );
}
