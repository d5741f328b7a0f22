import { lookupEncodedKeys } from '@red/surrogate-keys';
import { inBatches } from '../model/batches.js';
import { sizes } from '../model/sizes.js';
import { keyDomainOf } from '../model/table/stored-table.js';
import { absence } from '../model/timeline/key-history.js';
import { unmatchable } from './fingerprints/fingerprint.js';
import { mark } from './fingerprints/key-marks.js';
import type { Entry, RecordContext } from './record-writer.js';

/**
 * Marks the known keys that the ragged records among these may have. Such a record loses its own key if it may be
 * another's: `Smith, Ann,42` starts with the key `Smith`, but also with `Smith, Ann`.
 */
export async function markUncertainKeys(
  { tx, layout, reader, marks, isFirstRun, extract, ledger }: RecordContext,
  entries: readonly Entry[],
): Promise<readonly Entry[]> {
  const ragged = isFirstRun ? [] : entries.filter(({ problem }) => problem?.code === 'FIELD_COUNT');
  if (ragged.length === 0) return entries;
  for (const { ordinal, text } of ragged) if (extract.fields(text).length === 1) ledger.unsplit.add(ordinal);
  const doubtful = new Set<Entry>();
  for (const batch of inBatches(ragged, sizes.writeBatch)) {
    const candidates = batch.flatMap((entry) =>
      [...new Set(reader.keysIn(entry.text, undefined).map((row) => layout.keyOf(row)))].map((key) => ({
        entry,
        key,
      })),
    );
    const bsks = await lookupEncodedKeys(
      tx,
      keyDomainOf(layout.table.name),
      candidates.map(({ key }) => key),
    );
    for (const [index, { entry, key }] of candidates.entries()) {
      const bsk = bsks[index];
      if (bsk === undefined) continue;
      ledger.unsplit.delete(entry.ordinal);
      marks.add(bsk, mark.uncertain);
      if (key !== entry.key) doubtful.add(entry);
    }
  }
  return entries.map((entry) => (doubtful.has(entry) ? { ...entry, key: undefined } : entry));
}

/** A full delivery says nothing of a key that has no record of its own, but that a ragged record may have. */
export async function spareUncertainKeys({ run, marks, history, log }: RecordContext): Promise<void> {
  if (!run.scope) return;
  const incomingStatements = [absence(run.scope, run.date, 'silent')];
  for (const batch of inBatches(marks.having(mark.uncertain, mark.met), sizes.writeBatch)) {
    await history.write(
      batch.map((bsk) => ({ bsk, incomingStatements })),
      ({ bsk }) => {
        marks.meet(bsk);
        log?.add(bsk, unmatchable);
      },
    );
  }
}
