import { setImmediate } from 'node:timers/promises';
import { styleText } from 'node:util';
import { CsvWriter, throwIfCancelled } from '@red/core/internal';
import type { Io } from '../io.js';
import { exactJson } from './exact-json.js';
import type { Output } from './output.js';
import { sayGuarded } from './say-guarded.js';
import type { TableLayout } from './table-layout.js';

export type Format = 'table' | 'json' | 'csv';

/** A list in a form that suits every format. JSON prints the items as they are; a table and CSV print their `lines`. */
export interface Listing<Item> {
  readonly items: Iterable<Item> | AsyncIterable<Item>;
  readonly header: readonly string[];
  lines(item: Item): readonly Line[];
  /** The message for a table that has no items. */
  readonly none?: string;
}

const pageSize = 1000;

/** A listing whose columns are properties of its items. */
export function byProperties<Item extends object>(
  items: Listing<Item>['items'],
  header: readonly (keyof Item & string)[],
): Listing<Item> {
  return { items, header, lines: (item) => [header.map((name) => item[name])] };
}

/** A listing with one function for each column, under the column's title. */
export function byColumns<Item>(
  items: Listing<Item>['items'],
  columns: Readonly<Record<string, (item: Item) => unknown>>,
): Listing<Item> {
  const cells = Object.values(columns);
  return { items, header: Object.keys(columns), lines: (item) => [cells.map((cell) => cell(item))] };
}

type Line = readonly unknown[];

/** A listing whose items are its lines already. */
export function byLines(header: readonly string[], items: readonly Line[]): Listing<Line> {
  return { items, header, lines: (line) => [line] };
}

/** The libraries that measure text are slow to import, so a command that prints no table does without them. */
async function tableLayout({ stdout, env }: Io, header: readonly string[]): Promise<TableLayout> {
  const { TableLayout } = await import('./table-layout.js');
  const styled = stdout.isTTY && !env.NO_COLOR && env.TERM !== 'dumb';
  return new TableLayout(header, stdout.isTTY ? stdout.columns || 80 : undefined, (text) =>
    styled ? styleText('bold', text, { validateStream: false }) : text,
  );
}

/** Writes page by page, and stops reading items once the pipe is closed. */
export async function printListing<Item extends object>(
  output: Output,
  { format, exact }: { readonly format: Format; readonly exact?: boolean },
  { items, header, lines, none }: Listing<Item>,
): Promise<void> {
  const { io } = output;
  const table = format === 'table' ? await tableLayout(io, header) : undefined;
  const csv = new CsvWriter(exact);
  let isFirst = true;

  function write(page: readonly Item[], isLast: boolean): Promise<boolean> {
    if (table) return output.write(table.page(page.flatMap(lines)));
    if (format === 'csv') {
      return output.writeExact(
        [...(isFirst ? [header] : []), ...page.flatMap(lines)].map((line) => csv.line(line)).join(''),
      );
    }
    if (page.length === 0) return output.write('[]\n');
    const members = page.map((item) => exactJson(item)).join(',\n');
    return output.write(`${isFirst ? '[\n' : ''}${members}${isLast ? '\n]\n' : ',\n'}`);
  }

  let page: Item[] = [];
  for await (const item of items) {
    if (page.length === pageSize) {
      if (!(await write(page, false))) return sayGuarded(output, csv.guarded);
      // Yields to the event loop, so that Ctrl-C is noticed. An embedded database and a write to a file never yield.
      await setImmediate();
      throwIfCancelled(io.signal);
      [page, isFirst] = [[], false];
    }
    page.push(item);
  }
  await write(page, true);
  sayGuarded(output, csv.guarded);
  if (page.length === 0 && table && none) output.say(none);
  if (table?.hasCut) output.say('Values that end in … are cut. A pipe, or --format, gets them whole.');
}
