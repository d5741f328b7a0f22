import type { MemoryTransaction } from '@red/core';
import { decodeFields, undoablePut } from '@red/core/internal';
import { placedRows } from '../../model/privacy/placed-rows.js';
import { redactRun } from '../../model/privacy/redact-run.js';
import type { DisposalStore, RecordPlace } from '../../model/records/privacy-records.js';
import type { ControlRecord, RejectRecord, StagedRecord } from '../../model/records/records.js';
import { keysIn, rangesOf } from '../../model/timeline/touched-keys.js';
import { clear, type MemoryTable, within } from './memory-state.js';

function isAt(places: readonly RecordPlace[]): (record: StagedRecord, run: number) => boolean {
  const given = new Set(places.map(({ run, line }) => `${run} ${line}`));
  return ({ line }, run) => given.has(`${run} ${line}`);
}

export function memoryDisposal(tx: MemoryTransaction, table: MemoryTable): DisposalStore {
  const { links, rejects, staged, control, fusions, histories } = table;
  const allRejects = (): RejectRecord[] => [...rejects.values()].flatMap((lines) => [...lines.values()]);
  const allStaged = (): (StagedRecord & { run: number })[] =>
    [...staged].flatMap(([run, batches]) => batches.flat().map((record) => ({ ...record, run })));

  function unstage(goes: (record: StagedRecord, run: number) => boolean): number {
    let removed = 0;
    for (const [run, batches] of staged) {
      const records = batches.flat();
      const kept = records.filter((record) => !goes(record, run));
      removed += records.length - kept.length;
      undoablePut(tx, staged, run, [kept]);
    }
    return removed;
  }

  function changeRun(run: number, change: (record: ControlRecord) => Partial<ControlRecord>): void {
    const entry = control.get(run);
    undoablePut(
      tx,
      control,
      run,
      entry && { ...entry, record: { ...entry.record, ...change(entry.record) } },
    );
  }

  /** What each version has in a column, but for NULL. */
  function valuesIn(column: string): { bsk: number; value: string }[] {
    const { columns = [] } = table.definitions.get(table.definitions.size) ?? {};
    const position = columns.findIndex(({ name }) => name === column);
    return [...histories.values()]
      .flatMap((domain) => [...domain])
      .flatMap(([bsk, { versions }]) =>
        versions.flatMap(({ row }) => decodeFields(row)[position] ?? []).map((value) => ({ bsk, value })),
      );
  }

  return {
    relations: [],

    async referring(reference, parents) {
      const wanted = new Set(parents);
      return [...links]
        .filter(([, own]) => own.some((link) => link.reference === reference && wanted.has(link.parentBsk)))
        .map(([bsk]) => bsk);
    },

    async rejectsOf(keys, mentions) {
      const wanted = new Set<unknown>([...keys, ...mentions]);
      return allRejects().filter((reject) =>
        [reject.bsk, ...reject.mentions].some((name) => wanted.has(name)),
      );
    },

    async stagedOf(keys) {
      const wanted = new Set<unknown>(keys);
      return allStaged().filter(({ bsk }) => wanted.has(bsk));
    },

    async stagedMentioning(mentions) {
      const wanted = new Set(mentions);
      return allStaged().filter((record) => record.mentions?.some((each) => !mentions || wanted.has(each)));
    },

    removeRejects(places, purpose) {
      unstage(isAt(places));
      for (const { run, line } of places) {
        undoablePut(tx, within(rejects, run), line, undefined);
        if (!purpose) changeRun(run, ({ rejectsRemoved = 0 }) => ({ rejectsRemoved: rejectsRemoved + 1 }));
      }
    },

    async replaceRejects(changed) {
      for (const reject of changed) undoablePut(tx, within(rejects, reject.run), reject.line, reject);
    },

    unstage: (places) => void unstage(isAt(places)),

    async unstageKeys(keys, except) {
      const [wanted, isSpared] = [new Set<unknown>(keys), isAt(except)];
      return unstage((record, run) => wanted.has(record.bsk) && !isSpared(record, run));
    },

    unstageRowless() {
      const stored = [...histories.values()].flatMap((domain) => [...domain.values()]);
      const broughtRow = isAt(stored.flatMap(placedRows));
      unstage((record, run) => record.bsk !== undefined && !broughtRow(record, run));
    },

    emptyFingerprints: () => clear(tx, table.fingerprints),

    forgetReasons(keys) {
      const wanted = new Set(keys);
      for (const [run, { record, touched }] of control) {
        if (record.reason === undefined) continue;
        const fused = (fusions.get(run) ?? []).flatMap(({ bsk, into }) => [bsk, into]);
        if ([...keysIn(touched.keys), ...fused].some((bsk) => wanted.has(bsk)))
          changeRun(run, () => ({ reason: undefined }));
      }
    },

    async redactRuns(redactor, isAbout) {
      for (const run of control.keys()) changeRun(run, (record) => redactRun(record, redactor, isAbout));
      return [];
    },

    keylessRejects: async () => allRejects().filter(({ bsk }) => bsk === undefined),

    async heldValues({ name }, values) {
      const held = new Set(valuesIn(name).map(({ value }) => value));
      return new Set(values.filter((value) => held.has(value)));
    },

    async countDistinct({ name }) {
      const held = valuesIn(name);
      return {
        keys: new Set(held.map(({ bsk }) => bsk)).size,
        values: new Set(held.map(({ value }) => value)).size,
      };
    },

    unfuse(keys) {
      const wanted = new Set(keys);
      for (const [run, made] of fusions)
        undoablePut(
          tx,
          fusions,
          run,
          made.filter(({ bsk, into }) => !wanted.has(bsk) && !wanted.has(into)),
        );
    },

    cleanStatistics: async () => {},

    keysBehind: async ({ business, technical }) =>
      keysIn(
        rangesOf(
          [...histories.values()]
            .flatMap((domain) => [...domain])
            .filter(
              ([, { versions, storedStatements }]) =>
                storedStatements.length > 0 ||
                versions.some(({ to, knownTo }) => to <= business || knownTo <= technical),
            )
            .map(([bsk]) => bsk),
        ),
      ),

    strayRejects: async (committed, held) =>
      allRejects().filter(
        ({ run, bsk, mentions }) =>
          held.includes(run) || (committed.includes(run) && bsk === undefined && mentions.length === 0),
      ),

    countStaged: async (runs) => allStaged().filter(({ run }) => runs.includes(run)).length,
  };
}
