import { type Database, encodeFields, RedError, type Table } from '@red/core';
import type { CheckedReader } from '../model/access/reader.js';
import { timeColumns } from '../model/records/version-query.js';
import { sizes } from '../model/sizes.js';
import type { StoredColumn, StoredTable } from '../model/table/stored-table.js';
import { domainFilter } from '../read/build-query.js';
import { type FeedPeriod, openPeriod } from '../read/change-feed.js';
import { asStored, changesFor } from '../read/changes.js';
import { readKnownAt } from '../read/known-at.js';
import type { List, ListRequest } from '../read/list-rows.js';
import { isNamedMart, listFor, type NamedMart, withList } from '../read/open-list.js';
import { type ReadScope, withTable } from '../read/with-table.js';
import type { CheckedExportOptions } from './export-options.js';
import type { FileColumn } from './row-writer.js';

/** Is told the file's columns, and gives the function that takes its rows as lines of encoded fields. */
export type Receiver = (columns: readonly FileColumn[]) => (lines: readonly string[]) => void;

/** Sends what an export is to hold. It gives the period that was read, unless that is of a mart. */
export async function selectLines(
  db: Database,
  target: Table | NamedMart,
  options: CheckedExportOptions,
  reader: CheckedReader | undefined,
  receive: Receiver,
): Promise<FeedPeriod | undefined> {
  const history = options.history === true ? 'believed' : options.history || undefined;
  const request: ListRequest = { ...options, history, orderBy: options.orderBy ?? false };
  if (isNamedMart(target)) {
    const isSent = await withList(db, target, request, reader, (list) =>
      sendList(list, request, receive).then(() => true),
    );
    if (isSent) return undefined;
    throw new RedError('MART_NOT_FOUND', `The warehouse has no mart "${target.name}". No file was written.`);
  }

  const period =
    options.since === undefined
      ? await withTable(db, target, options, async (scope) => {
          const opened = await openPeriod(scope, { until: options.knownAt }, reader);
          await sendList(
            await listFor(scope, { ...request, knownAt: opened.until }, reader),
            request,
            receive,
          );
          return opened;
        })
      : await sendChanges(db, target, options, reader, receive);
  if (period) return period;
  throw new RedError('TABLE_NOT_FOUND', `The warehouse has no table "${target.name}". No file was written.`);
}

/** The chosen columns, in a line that has `offset` other fields before the row. */
function rowColumns(
  { shape, layout }: Pick<ReadScope, 'shape' | 'layout'>,
  chosen: readonly string[] | undefined,
  offset: number,
): FileColumn[] {
  const positions = chosen?.map((name) => shape.positionOf(name)) ?? shape.positions;
  return [...new Set(positions)].map((position) => {
    const { name, type } = layout.table.columns[position] as StoredColumn;
    return { name, type, field: offset + position };
  });
}

/** RED's own columns among the leading `fields` of a line. Only a table with domains gets `bdomain`. */
function ownColumns(table: StoredTable, fields: readonly string[]): FileColumn[] {
  const typeOf = (name: string): FileColumn['type'] => {
    if (name.startsWith('bdate_')) return table.businessTime;
    return name.startsWith('tdate_') ? 'timestamp' : name.endsWith('_run') ? 'integer' : 'text';
  };
  return fields
    .map((name, field) => ({ name, type: typeOf(name), field }))
    .filter(({ name }) => name !== 'bdomain' || table.domains.length > 0);
}

function sendList(list: List, { history, columns }: ListRequest, receive: Receiver): Promise<void> {
  const { table } = list.layout;
  // Without `ever`, the end in technical time is open, or lies after `knownAt`.
  const own = history ? timeColumns.slice(0, history === 'ever' ? undefined : -2) : ['bdomain'];
  const hasDomain = !history && !columns && table.domains.length > 1;
  const offset = history ? timeColumns.length : hasDomain ? 2 : 0;
  const ofRow = rowColumns(list, columns, offset);
  const ofRed = history || hasDomain ? ownColumns(table, own) : [];
  // A line with its domain alone starts with `bsk`.
  const take = receive([...ofRow, ...ofRed.map((column) => (hasDomain ? { ...column, field: 1 } : column))]);
  const needed = ofRow.map(({ field }) => field - offset);
  return list.source.selectRows(
    { ...list.query, needed, withTimes: !!history, isStreamed: true },
    hasDomain,
    take,
  );
}

const changeFields = ['dv_change', 'bdomain', 'bdate_from', 'bdate_to', 'tdate_from', 'stated_run'];

async function sendChanges(
  db: Database,
  table: Table,
  { since, knownAt, force, domain, columns, signal }: CheckedExportOptions,
  reader: CheckedReader | undefined,
  receive: Receiver,
): Promise<FeedPeriod | undefined> {
  const opened = await withTable(db, table, { signal }, async (scope) => ({
    period: await openPeriod(scope, { since, until: knownAt, force }, reader),
    only: domainFilter(scope, domain),
    layout: scope.layout,
    ofRow: rowColumns(scope, columns, changeFields.length),
  }));
  if (!opened) return undefined;
  const { period, only, layout, ofRow } = opened;
  const take = receive([...ofRow, ...ownColumns(layout.table, changeFields)]);

  const found = changesFor(db, table, { ...period, signal }, reader, (scope) => {
    // Each batch has a transaction of its own, and all must have the same fields.
    if (scope.layout.table.version !== layout.table.version) throw definitionChanged(table.name);
    return asStored;
  });
  const [momentOf, stampOf] = [
    remembered((shown) => layout.time.read(shown) as string),
    remembered((shown) => readKnownAt(shown, 'UTC')),
  ];
  let lines: string[] = [];
  for await (const change of found) {
    if (only !== undefined && change.domain !== only) continue;
    const { from, to, run, before, after = before } = change;
    const fields = [
      change.change,
      change.domain,
      momentOf(from),
      momentOf(to),
      stampOf(change.knownAt),
      String(run),
    ];
    if (lines.push(`${encodeFields(fields)}\t${after?.line}`) < sizes.batch) continue;
    take(lines);
    lines = [];
  }
  if (lines.length > 0) take(lines);
  // A purge or an erasure between two batches would leave a file that shows no single state.
  await withTable(db, table, { signal }, (scope) => openPeriod(scope, { since: period.token }, reader));
  return period;
}

function remembered(convert: (given: string) => string): (given: string) => string {
  const known = new Map<string, string>();
  return (given) => {
    if (known.size > 1000) known.clear();
    if (!known.has(given)) known.set(given, convert(given));
    return known.get(given) as string;
  };
}

function definitionChanged(table: string): RedError {
  return new RedError(
    'DEFINITION_OUTDATED',
    `The definition of table "${table}" changed during the export. No file was written. Export it again.`,
  );
}
