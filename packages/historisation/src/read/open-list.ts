import { type Database, migrate, type Table, transact } from '@red/core';
import type { CheckedReader } from '../model/access/reader.js';
import { memoryRows } from '../store/memory/memory-rows.js';
import { historyFormat } from '../store/postgres/history-format.js';
import { securityIsInstalled } from '../views/secured/secured-relations.js';
import { throughBacklog } from './backlog.js';
import { buildQuery } from './build-query.js';
import { fusedRows } from './fused-rows.js';
import { settledStamp, stampForOneStatement } from './known-at.js';
import { type List, type ListRequest, type PartDecoder, type Row, streamRows, timesOf } from './list-rows.js';
import { heldDefinitions } from './secured/held-definitions.js';
import { martList } from './secured/read-secured-mart.js';
import { securedList } from './secured/read-secured-table.js';
import { type ReadScope, withTable } from './with-table.js';

/** A mart, as far as a read needs it. Every result of `defineMart` is one. */
export interface NamedMart {
  readonly kind: 'mart';
  readonly name: string;
}

export function isNamedMart(given: Table | NamedMart): given is NamedMart {
  return (given as NamedMart | undefined)?.kind === 'mart';
}

/** The owner's list of a table's rows. */
export async function listOf(scope: ReadScope, options: ListRequest): Promise<List> {
  const { knownAt, fused } = options;
  const filter = await buildQuery(scope, options);
  const stamp = await (fused ? settledStamp : stampForOneStatement)(scope, knownAt);
  const query = { ...filter, ...timesOf(options, filter.on, stamp) };
  return { ...scope, query, source: fused ? await fusedRows(scope, query) : scope.stores.history };
}

/** The list of a table for the owner or for a reader. Where nothing was ever granted, a reader's is empty. */
export async function listFor(
  scope: ReadScope,
  options: ListRequest,
  reader: CheckedReader | undefined,
): Promise<List> {
  const { tx, layout } = scope;
  if (!reader) return listOf(scope, options);
  if (tx.kind === 'memory') return securedList(scope, [], options, reader);
  if (await securityIsInstalled(tx))
    return securedList(scope, await heldDefinitions(tx, layout.table), options, reader);
  return { ...(await listOf(scope, options)), source: memoryRows(async () => []) };
}

/** Runs `work` in a transaction on the list of a table or a mart. It returns nothing if there is no such thing. */
export async function withList<Result>(
  db: Database,
  target: Table | NamedMart,
  options: ListRequest,
  reader: CheckedReader | undefined,
  work: (list: List) => Promise<Result>,
): Promise<Result | undefined> {
  if (!isNamedMart(target))
    return withTable(db, target, options, async (scope) => work(await listFor(scope, options, reader)));
  await migrate(db, historyFormat);
  return transact(
    db,
    async (tx) => {
      const list = await martList(tx, target.name, options, reader);
      return list && work(list);
    },
    { signal: options.signal },
  );
}

/** The rows of a list in parts, in bounded memory. */
export async function* streamParts(
  db: Database,
  target: Table | NamedMart,
  options: ListRequest,
  reader: CheckedReader | undefined,
): AsyncGenerator<Row[]> {
  let decode: PartDecoder = () => [];
  const parts = throughBacklog(options.signal, (add, signal) =>
    withList(db, target, { ...options, signal }, reader, (list) =>
      streamRows({ ...list, query: { ...list.query, isStreamed: true } }, options, (lines, decoder) => {
        decode = decoder;
        add(lines);
      }),
    ),
  );
  for await (const lines of parts) yield decode(lines);
}
