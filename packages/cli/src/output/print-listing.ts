import { setImmediate } from 'node:timers/promises';
import { styleText } from 'node:util';
import { csvLine, throwIfCancelled } from '@red/core/internal';
import type { Session } from '../session/session.js';
import { exactJson } from './exact-json.js';
import { TableLayout } from './table-layout.js';

export type Format = 'table' | 'json' | 'csv';

/** JSON has the items as they are. A table and CSV have their `lines`. */
export interface Listing<Item> {
  readonly items: Iterable<Item> | AsyncIterable<Item>;
  readonly header: readonly string[];
  lines(item: Item): readonly (readonly unknown[])[];
  /** What to tell a person if there are no items. */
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

/** Writes page by page, and reads no further once nobody listens. */
export async function printListing<Item extends object>(
  { io, output, signal }: Session,
  format: Format,
  { items, header, lines, none }: Listing<Item>,
): Promise<void> {
  const styled = io.stdout.isTTY && !io.env.NO_COLOR && io.env.TERM !== 'dumb';
  const table = new TableLayout(header, io.stdout.isTTY ? io.stdout.columns || 80 : undefined, (text) =>
    styled ? styleText('bold', text, { validateStream: false }) : text,
  );
  let isFirst = true;

  function write(page: readonly Item[], isLast: boolean): Promise<boolean> {
    if (format === 'table') return output.write(table.page(page.flatMap(lines)));
    if (format === 'csv') {
      return output.writeExact([...(isFirst ? [header] : []), ...page.flatMap(lines)].map(csvLine).join(''));
    }
    if (page.length === 0) return output.write('[]\n');
    const members = page.map((item) => exactJson(item)).join(',\n');
    return output.write(`${isFirst ? '[\n' : ''}${members}${isLast ? '\n]\n' : ',\n'}`);
  }

  let page: Item[] = [];
  for await (const item of items) {
    if (page.length === pageSize) {
      if (!(await write(page, false))) return;
      // Neither an embedded database nor a file gives the event loop a turn, in which to hear Ctrl-C.
      await setImmediate();
      throwIfCancelled(signal);
      [page, isFirst] = [[], false];
    }
    page.push(item);
  }
  await write(page, true);
  if (page.length === 0 && format === 'table' && none) output.say(none);
  if (table.hasCut) output.say('Values that end in … are cut. A pipe, or --format, gets them whole.');
}

/** One result: an object in JSON, and else the lines of a listing. */
export async function printResult<Item extends object>(
  session: Session,
  format: Format,
  result: object,
  listing: Listing<Item>,
): Promise<void> {
  if (format === 'json') await session.output.write(`${exactJson(result, 2)}\n`);
  else await printListing(session, format, listing);
}
