import { deserialize, serialize } from 'node:v8';
import type { Transaction } from '@red/core';
import { allowLateAwait, defaultDomain, oneConnectionPerWorker, type ValueFormat } from '@red/core/internal';
import { renameKeys } from '@red/surrogate-keys/internal';
import { Spool } from '../../delivery/spool.js';
import { readHistories, storedDomains } from '../../history/rewrite-histories.js';
import type { ControlRecord } from '../../model/records/records.js';
import { placesInHeader } from '../../model/table/column-names.js';
import { fieldFormats } from '../../model/table/field-formats.js';
import type { RetypedColumn } from '../../model/table/retyped-columns.js';
import { RowLayout } from '../../model/table/row-layout.js';
import { keyDomainOf } from '../../model/table/stored-table.js';
import { neverKnown } from '../../model/timeline/business-time.js';
import { type KeyHistory, noHistory } from '../../model/timeline/key-history.js';
import { keyBatches } from '../../model/timeline/touched-keys.js';
import { removeDerivedData } from '../../privacy/derived/remove-derived-data.js';
import { storageOf } from '../../store/storage-of.js';
import type { TableStores } from '../../store/stores.js';
import { type FormatsOfRun, HistoryConverter, type Retyping } from './history-converter.js';
import { retypeErasures } from './retype-erasures.js';
import { openGrantCheck } from './retype-grants.js';

const keysPerBatch = 2000;
const maxBytesInMemory = 8 * 1024 * 1024;

type Histories = Map<number, KeyHistory>;

/**
 * Gives columns types that need not fit every value. RED's codecs read all stored values, and the change is refused if
 * any does not fit. A key in which some text changes is taken out of history while `alterTable` runs, and is put back
 * converted. So the database only ever casts a text that is the stored text of its new type already.
 */
export async function retypeHistory(
  tx: Transaction,
  retyping: Retyping,
  alterTable: () => Promise<void>,
): Promise<void> {
  const { previous, next } = retyping;
  // Citus can distribute a new table of links only if the transaction has read no shards in parallel.
  if (tx.kind === 'postgres' && next.distributed) await tx.script(oneConnectionPerWorker);
  const storage = storageOf(tx);
  const grants = await openGrantCheck(tx, retyping);
  const converter = new HistoryConverter(retyping, grants.watched);
  const converted = new Spool({ freeBytes: maxBytesInMemory });
  try {
    await retypeErasures(tx, retyping, converter.unfit);
    const stores = storage.table(previous);
    stores.staging.storeAllShown();
    for (const domain of storedDomains(new RowLayout(previous))) {
      for await (const histories of convertBatches(tx, retyping, converter, domain)) {
        if (histories.size === 0 || !converter.unfit.isEmpty) continue;
        converted.add({ bytes: serialize([domain, histories]), starts: [], ends: [], lines: [] });
        stores.history.replace(domain, new Map([...histories.keys()].map((bsk) => [bsk, noHistory])));
      }
    }
    converter.finish();
    if (!converter.unfit.isEmpty) throw converter.unfit.refusal(next.name);

    await alterTable();
    const { history, keepUp } = storage.table(next);
    for await (const { bytes } of converted.batches()) {
      history.replace(...(deserialize(bytes) as [string, Histories]));
      await keepUp();
    }
  } finally {
    await converted.close();
  }
  storage.ledger.markRewritten(next.name);
  await grants.convert(converter.inexact);
  await removeDerivedData(tx, next);
}

/** Gives the histories that change, a batch at a time. Keys whose text changes keep their `bsk`, under the new text. */
async function* convertBatches(
  tx: Transaction,
  retyping: Retyping,
  converter: HistoryConverter,
  domain: string,
): AsyncGenerator<Histories> {
  const { previous, columns } = retyping;
  const [layout, stores] = [new RowLayout(previous), storageOf(tx).table(previous)];
  const batches = keyBatches(
    await stores.control.touchedKeys({ domain, committedAfter: neverKnown }),
    keysPerBatch,
  );
  async function readNext(): Promise<[Histories, FormatsOfRun] | undefined> {
    const { value: keys } = batches.next();
    const histories = keys && (await readHistories(layout, stores, domain, keys));
    return histories && [histories, await formatsOfRuns(stores, retyping, histories)];
  }

  for (let reading = readNext(), batch = await reading; batch; batch = await reading) {
    reading = allowLateAwait(readNext());
    const [stored, formatsOf] = batch;
    const results = new Map(
      [...stored].map(([bsk, history]) => [bsk, converter.convert(history, formatsOf)]),
    );
    const newKeys = new Map(
      [...results].flatMap(([bsk, { key }]) => (key === undefined ? [] : [[bsk, key]])),
    );
    for (const bsk of await renameKeys(tx, keyDomainOf(previous.name), newKeys)) {
      const column = columns.find(({ inKey }) => inKey) as RetypedColumn;
      converter.unfit.add(column, 'would become the same key as another', results.get(bsk)?.origin);
    }
    yield new Map([...results].flatMap(([bsk, { history }]) => (history ? [[bsk, history]] : [])));
  }
}

/** A text is read as the load that stored it would have read it in the new type: by that source's formats, and the column's. */
async function formatsOfRuns(
  { control }: TableStores,
  { next, columns }: Retyping,
  histories: Histories,
): Promise<FormatsOfRun> {
  const runs = new Set<number>();
  for (const { versions, storedStatements } of histories.values()) {
    for (const { statedRun } of versions) runs.add(statedRun);
    for (const { openedRun } of storedStatements) runs.add(openedRun);
  }
  function formatsOf(record?: ControlRecord): ValueFormat[] {
    const [domain, { header = [], spelling = {} } = {}] = [record?.domain ?? defaultDomain, record?.reading];
    const places = placesInHeader(next, domain, header);
    const fields = columns.map(({ column, position }) => header[places[position] as number] ?? column.name);
    const formatAt = fieldFormats(next, { domain }, fields, spelling);
    return fields.map((_, place) => formatAt(place));
  }
  const plain = formatsOf();
  const records = await control.list({ runs: [...runs] });
  const byRun = new Map(records.map((record) => [record.run, record.reading ? formatsOf(record) : plain]));
  return (run) => byRun.get(run) ?? plain;
}
