import { EventEmitter, once } from 'node:events';
import type { Database, RowOf, Table } from '@red/core';
import { allowLateAwait, checkInput, throwIfCancelled } from '@red/core/internal';
import { Backlog } from './backlog.js';
import { readOneKey } from './read-one-key.js';
import { type ReadOptions, readOptionsSchema, type Shown } from './read-options.js';
import { type PartDecoder, type Row, selectRows } from './select-rows.js';
import { withTable } from './with-table.js';

/**
 * The rows of a table on a business date, as known at a technical time. A table that was never loaded has none.
 *
 * @example await read(db, customer, { on: '2026-03-01', knownAt: run.knownAt, where: { region: 'North' } });
 */
export async function read<T extends Table, const WithDomain extends boolean = false>(
  db: Database,
  table: T,
  options: ReadOptions<T, WithDomain> = {},
): Promise<Shown<RowOf<T>, WithDomain>[]> {
  const checked = checkInput(readOptionsSchema, options, 'The options of the read');
  const rows = (await readOneKey(db, table, checked)) ?? (await readAll(db, table, checked));
  return rows as Shown<RowOf<T>, WithDomain>[];
}

async function readAll(db: Database, table: Table, options: ReadOptions): Promise<Row[]> {
  const rows: Row[] = [];
  await withTable(db, table, options, (scope) =>
    selectRows(scope, options, (lines, decode) => {
      for (const row of decode(lines)) rows.push(row);
    }),
  );
  return rows;
}

/**
 * Like `read`, in bounded memory. Rows are buffered as fast as the database sends them, so a slow consumer holds no
 * connection. All rows show what was known when the read began.
 */
export async function* readStream<T extends Table, const WithDomain extends boolean = false>(
  db: Database,
  table: T,
  options: ReadOptions<T, WithDomain> = {},
): AsyncGenerator<Shown<RowOf<T>, WithDomain>> {
  const checked = checkInput(readOptionsSchema, options, 'The options of the read');
  const closed = new AbortController();
  const signal = checked.signal ? AbortSignal.any([checked.signal, closed.signal]) : closed.signal;
  const backlog = new Backlog();
  let decode: PartDecoder = () => [];
  const progress = new EventEmitter();
  let ended = false;

  const sending = withTable(db, table, { signal }, (scope) =>
    selectRows(scope, checked, (lines, decoder) => {
      decode = decoder;
      backlog.add(lines);
      progress.emit('progress');
    }),
  ).finally(() => {
    ended = true;
    progress.emit('progress');
  });
  allowLateAwait(sending);

  try {
    for (let lines = backlog.take(); lines || !ended; lines = backlog.take()) {
      throwIfCancelled(signal);
      if (lines) for (const row of decode(lines)) yield row as Shown<RowOf<T>, WithDomain>;
      else await once(progress, 'progress');
    }
    await sending;
  } finally {
    closed.abort();
    await sending.catch(() => {});
    backlog.close();
  }
}
