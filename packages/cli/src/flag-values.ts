import { InvalidArgumentError } from 'commander';

export function wholeNumber(text: string): number {
  if (!/^\d{1,9}$/.test(text)) throw new InvalidArgumentError('Expected a whole number.');
  return Number(text);
}

/** Splits at commas, except `\,`. */
export function splitList(text: string): string[] {
  return text.split(/(?<!\\),/).map((item) => item.replaceAll('\\,', ','));
}

/** `--key a,b` and `--key a --key b` are the same. */
export function list(text: string, earlier: readonly string[] = []): string[] {
  return [...earlier, ...splitList(text)];
}

export function repeated(text: string, earlier: readonly string[] = []): string[] {
  return [...earlier, text];
}

export type Assignment = readonly [column: string, value: string];

export function assignment(text: string): Assignment {
  const [, column, value] = /^([^=]+)=(.*)$/s.exec(text) ?? [];
  if (column === undefined || value === undefined) throw new InvalidArgumentError('Expected column=value.');
  return [column, value];
}

export function assignments(text: string, earlier: readonly Assignment[] = []): Assignment[] {
  return [...earlier, assignment(text)];
}

/** `a=1,2` and `a=1 a=2` both give `{ a: ['1', '2'] }`. */
export function listsOf(given: readonly Assignment[] = []): Record<string, string[]> {
  const lists = new Map<string, string[]>();
  for (const [name, values] of given) lists.set(name, [...(lists.get(name) ?? []), ...splitList(values)]);
  return Object.fromEntries(lists);
}
