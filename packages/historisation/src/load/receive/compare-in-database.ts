import {
  type Database,
  type Fragment,
  type ObjectSource,
  RedError,
  type SqlTransaction,
  sql,
} from '@red/core';
import { describeQuery, isJoined, sqlStateOf } from '@red/core/internal';
import type { Delivery } from '../../delivery/delivery.js';
import { Spool } from '../../delivery/spool.js';
import { evolveTable } from '../../model/table/evolve-table.js';
import { nestedNames } from '../../model/table/nested-names.js';
import { keysIn } from '../../model/timeline/touched-keys.js';
import {
  aliveKeys,
  comparedIn,
  compareSource,
  isComparable,
  prepareComparison,
} from '../../store/postgres/compare-source.js';
import { storageOf } from '../../store/storage-of.js';
import type { LoadPlan } from '../plan/load-plan.js';
import { matchHeader } from '../plan/match-header.js';
import { AliveKeys } from './alive-keys.js';

/** The result of comparing a full delivery with history in SQL. Only the records that differ were fetched. */
export interface Comparison {
  /** The table's last stamp and definition version at the time. The result is valid only while those stay. */
  readonly stamp: string;
  readonly version: number;
  readonly unchanged: number;
  readonly alive: number;
  readonly missing: readonly number[];
}

const insufficientResources = '53';

type Receive = (source: ObjectSource) => Promise<Delivery>;

/** Where RED's own code has to see every record, the source is read like any other. */
function allowsComparison(plan: LoadPlan): boolean {
  const { table, mode, stage, fingerprints, transform, deleted, dateColumn, sequenceColumn } = plan;
  const plain =
    mode === 'full' && !table.validity && !transform && !deleted && !dateColumn && !sequenceColumn;
  const inspected =
    table.columns.some(({ check, codes, nullable }) => check || codes || nullable) ||
    table.checks?.some(({ kind }) => kind === 'rule');
  return plain && plan.children.length === 0 && !inspected && fingerprints && stage === 'changes';
}

/**
 * Compares a source in the warehouse's own database with history there, in one snapshot and without a lock. It
 * gives nothing where it cannot, or fails. The source is then read whole, which reports its faults in the usual way.
 */
export async function compareInDatabase(
  db: Database,
  plan: LoadPlan,
  signal: AbortSignal | undefined,
  receive: Receive,
): Promise<{ delivery: Delivery; comparison: Comparison } | undefined> {
  const { inDatabase } = plan.source as ObjectSource;
  if (inDatabase?.db !== db || !allowsComparison(plan)) return undefined;
  // A joined transaction cannot take a snapshot of its own.
  if (isJoined(db)) return undefined;
  for (const inParallel of [true, false]) {
    try {
      return await inDatabase.db.transaction(
        (tx) => {
          // A policy that hides rows then fails the query.
          if (!inDatabase.acceptsRowSecurity) tx.script(sql`set local row_security = off`);
          prepareComparison(tx, inParallel);
          return compare(tx, plan, inDatabase.query, receive);
        },
        { snapshot: true, signal },
      );
    } catch (error) {
      if (!(error instanceof RedError) || error.code === 'CANCELLED') throw error;
      // Workers share their hash table, and a container often has too little shared memory for that.
      if (!sqlStateOf(error)?.startsWith(insufficientResources)) break;
    }
  }
  return undefined;
}

async function compare(
  tx: SqlTransaction,
  plan: LoadPlan,
  query: Fragment,
  receive: Receive,
): Promise<{ delivery: Delivery; comparison: Comparison } | undefined> {
  const storage = storageOf(tx);
  const table = await storage.catalog.definition(plan.table.name);
  // Distributed history would have to leave its shards to meet the source. Fingerprints serve it better.
  if (!table || table.distributed || evolveTable(table, plan.table).version !== table.version)
    return undefined;
  const { control } = storage.table(table);
  const { lastStamp: stamp, lastExclusiveStamp } = await control.state();
  // In a table that is being edited the result would soon be outdated, and the last stamp might not show that.
  if (!stamp || stamp !== lastExclusiveStamp) return undefined;

  const { valueFormat = {} } = plan.source as ObjectSource;
  const columns = await describeQuery(tx, query);
  const header = columns.map(({ name }) => name);
  if (nestedNames(table, plan, header).length > 0) return undefined;
  const places = matchHeader(table, plan, header).columns;
  const fits = table.columns.every(({ type, format }, position) => {
    const column = columns[places[position] as number];
    return !column || (!format && isComparable(type, column, valueFormat.timeZone ?? table.timeZone));
  });
  if (!fits) return undefined;

  const { domain, date: on } = plan;
  const distrusted = keysIn(await control.touchedKeys({ domain, correctedAfter: on }));
  const request = { table, query, width: header.length, places, domain, on, distrusted };
  const keys = new AliveKeys();
  let unchanged = 0;
  // The server does not wait for a slow reader, so its result is kept like a delivery.
  const result = new Spool();

  async function* differing(): AsyncGenerator<object> {
    for await (const { bytes } of result.batches()) {
      for (const { word, bits, count, fields } of comparedIn(bytes)) {
        if (bits !== 0) keys.meet(word, bits, count);
        if (!fields) unchanged += count;
        else
          for (let copy = 0; copy < count; copy++)
            yield Object.fromEntries(header.map((name, i) => [name, fields[i]]));
      }
    }
  }

  try {
    await aliveKeys(tx, request, (part) => {
      for (const { word, bits, count } of comparedIn(part)) keys.add(word, bits, count);
    });
    await compareSource(tx, request, (bytes) => result.add({ bytes, starts: [], ends: [], lines: [] }));
    const delivery = await receive(Object.assign(differing(), { valueFormat, header: () => header }));
    const missing = keys.missing();
    if (missing)
      return {
        delivery,
        comparison: { stamp, version: table.version, unchanged, alive: keys.size, missing },
      };
    // A known key is in the source twice, and its records have to be classified together.
    await delivery.close();
    return undefined;
  } finally {
    await result.close();
  }
}
