import type { Transaction } from '@red/core';
import {
  concealedName,
  erasedKeysIn,
  hasErasedKeys,
  isConcealed,
  Redactor,
} from '@red/surrogate-keys/internal';
import { plainCodes, redactEntry, redactFile, redactLabels } from '../redaction/redact-runs.js';
import type { NewLogEntry } from './log-entry.js';
import type { RunFile } from './run.js';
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

/** The store, which now keeps the keys of erased people out of what it is given, and the names of their files. */
export function screenRuns(tx: Transaction, store: RunStore): RunStore {
  async function concealedFile(id: number | undefined): Promise<RunFile | undefined> {
    const [run] = id === undefined ? [] : await store.find({ ids: [id] });
    return run?.file && isConcealed(run.file.name) ? run.file : undefined;
  }

  async function screened(id: number, entries: readonly NewLogEntry[]): Promise<NewLogEntry[]> {
    const texts = entries.flatMap(textsOfEntry);
    if (texts.length === 0 || !(await hasErasedKeys(tx))) return [...entries];
    const file = await concealedFile(id);
    // RED's errors give a file's name in quotes.
    const quoted = entries.flatMap(({ message }) => message.split('"'));
    const names = quoted
      .filter((text) => concealedName(text) === file?.name)
      .map((text) => ({ text, nouns: [] }));
    const redactors = [new Redactor(names), await erasedKeysIn(tx, texts)];
    return entries.map((entry) =>
      redactors.reduce((left, redactor) => redactEntry(left, redactor, 'any'), entry),
    );
  }

  return {
    ...store,
    async insert(run, entry) {
      const texts = textsOfRun(run, entry);
      if (texts.length === 0 || !(await hasErasedKeys(tx))) return store.insert(run, entry);
      const redactor = await erasedKeysIn(tx, texts);
      // A personal value in the name cannot be recognised, but a file that was loaded before can.
      const earlier = run.file && (await concealedFile((await store.standingOfFile(run.file))[0]?.id));
      const shownFile = earlier ?? (run.file && redactFile(run.file, redactor));
      return store.insert(
        { ...redactLabels(run, redactor, 'any'), shownFile },
        redactEntry(entry, redactor, 'any'),
      );
    },
    append: async (id, entries) => store.append(id, await screened(id, entries)),
    // The end of a run that is done shares a round trip with the work before it.
    end: (id, end) =>
      plainCodes.includes(end.entry.code)
        ? store.end(id, end)
        : screened(id, [end.entry]).then(([entry = end.entry]) => store.end(id, { ...end, entry })),
  };
}
