import type { Transaction } from '@red/core';
import { erasedKeysIn } from '@red/surrogate-keys/erasure';
import { plainCodes, redactEntry, redactFile, redactLabels } from '../redaction/redact-runs.js';
import type { NewLogEntry } from './log-entry.js';
import type { NewRun, RunStore } from './run-store.js';

function textsOfEntry({ code, message, details }: NewLogEntry): unknown[] {
  return plainCodes.includes(code) ? [] : [code, message, details];
}

/** What callers gave for a new run. */
export function textsOfRun(run: NewRun, entry: NewLogEntry): unknown[] {
  const { file, factFamily, parserVersion, channel, user, parameters } = run;
  const texts = [
    file?.name,
    file?.target,
    factFamily,
    parserVersion,
    channel,
    user,
    parameters,
    ...textsOfEntry(entry),
  ];
  return texts.filter((text) => text !== undefined);
}

/** The store, which now keeps the keys of erased people out of what it is given. */
export function screenRuns(tx: Transaction, store: RunStore): RunStore {
  async function screened(entries: readonly NewLogEntry[]): Promise<NewLogEntry[]> {
    const redactor = await erasedKeysIn(tx, entries.flatMap(textsOfEntry));
    return entries.map((entry) => redactEntry(entry, redactor, 'any'));
  }
  return {
    ...store,
    async insert(run, entry) {
      const redactor = await erasedKeysIn(tx, textsOfRun(run, entry));
      if (redactor.isEmpty) return store.insert(run, entry);
      const shownFile = run.file && redactFile(run.file, redactor);
      return store.insert(
        { ...redactLabels(run, redactor, 'any'), shownFile },
        redactEntry(entry, redactor, 'any'),
      );
    },
    append: async (id, entries) => store.append(id, await screened(entries)),
    // The end of a run that is done shares a round trip with the work before it.
    end: (id, end) =>
      plainCodes.includes(end.entry.code)
        ? store.end(id, end)
        : screened([end.entry]).then(([entry = end.entry]) => store.end(id, { ...end, entry })),
  };
}
