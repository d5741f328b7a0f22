import { InvalidArgumentError } from 'commander';

export function wholeNumber(text: string): number {
  if (!/^\d{1,9}$/.test(text)) throw new InvalidArgumentError('Expected a whole number.');
  return Number(text);
}

/** `0.4` and `40%` are the same. */
export function share(text: string): number {
  const [, number, percent] = /^(\d*\.?\d+)(%?)$/.exec(text) ?? [];
  const value = Number(`${number}e${percent ? -2 : 0}`);
  if (!(value <= 1))
    throw new InvalidArgumentError('Expected a share from 0 to 1, or a percentage such as 40%.');
  return value;
}

/** The text that `splitList` turns into these items. */
export function joinList(items: readonly string[]): string {
  return items.map((item) => item.replaceAll(',', '\\,')).join(',');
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
