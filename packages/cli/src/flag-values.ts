import { InvalidArgumentError, Option } from 'commander';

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

export function examples(...lines: string[]): string {
  return `\nExamples:\n${lines.map((line) => `  ${line}`).join('\n')}`;
}

export const formatOption = (): Option =>
  new Option('--format <format>', 'how to print').choices(['table', 'json', 'csv']).default('table');
export const yesOption = (): Option => new Option('-y, --yes', 'go ahead without asking');
export const userOption = (): Option => new Option('--user <name>', 'the author in the log (default: $USER)');
export const nullKeyOption = (): Option =>
  new Option('--null-marker <text>', 'the text that stands for NULL in a part of the key');
export const domainOption = (): Option => new Option('--domain <name>', 'only this business domain');
